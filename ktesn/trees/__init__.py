"""Trees as flat, immutable arrays, and finding their equal subtrees."""

from ktesn.trees.dataset import Dataset
from ktesn.trees.distinct import Subtrees, distinct_subtrees
from ktesn.trees.forest import Forest, concatenate, join_trees
from ktesn.trees.tree import Tree

__all__ = [
    "Dataset",
    "Forest",
    "Subtrees",
    "Tree",
    "concatenate",
    "distinct_subtrees",
    "join_trees",
]
