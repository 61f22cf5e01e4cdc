"""Trees as flat, immutable arrays, and the sharing of their equal subtrees."""

from ktesn.trees.examples import Examples, views_of
from ktesn.trees.forest import Forest, concatenate, join_trees
from ktesn.trees.sharing import Subtrees, share
from ktesn.trees.tree import Tree

__all__ = [
    "Examples",
    "Forest",
    "Subtrees",
    "Tree",
    "concatenate",
    "join_trees",
    "share",
    "views_of",
]
