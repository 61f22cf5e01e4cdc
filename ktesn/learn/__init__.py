"""Classifiers, regressors and parameter searches."""

from ktesn.learn.auto import AutoClassifier, AutoRegressor
from ktesn.learn.esn import TreeESN, TreeESNClassifier, TreeESNRegressor
from ktesn.learn.search import GramSearchCV
from ktesn.learn.svc import TreeSVC

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "GramSearchCV",
    "TreeESN",
    "TreeESNClassifier",
    "TreeESNRegressor",
    "TreeSVC",
]
