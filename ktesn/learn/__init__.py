"""Classifiers, regressors and parameter searches."""

from ktesn.learn.readouts.esn import TreeESN, TreeESNClassifier, TreeESNRegressor
from ktesn.learn.readouts.svc import TreeSVC
from ktesn.learn.search.classifier import AutoClassifier
from ktesn.learn.search.grid import GramSearchCV
from ktesn.learn.search.regressor import AutoRegressor

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "GramSearchCV",
    "TreeESN",
    "TreeESNClassifier",
    "TreeESNRegressor",
    "TreeSVC",
]
