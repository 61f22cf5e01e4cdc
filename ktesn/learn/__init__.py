"""Classifiers, a regressor and a parameter search."""

from ktesn.learn.esn import TreeESN, TreeESNClassifier, TreeESNRegressor
from ktesn.learn.search import GramSearchCV
from ktesn.learn.svc import TreeSVC

__all__ = ["GramSearchCV", "TreeESN", "TreeESNClassifier", "TreeESNRegressor", "TreeSVC"]
