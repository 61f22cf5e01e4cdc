"""What is in a pile of trees: clusters, a map, copies and outliers."""

from ktesn.exploring.course import explore
from ktesn.exploring.result import Exploration

__all__ = ["Exploration", "explore"]
