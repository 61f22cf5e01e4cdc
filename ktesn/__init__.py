"""The reservoir activation kernel for trees."""

from ktesn.trees import Forest, Tree

__version__ = "0.1.0"

__all__ = ["Forest", "Tree"]
