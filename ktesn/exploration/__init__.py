"""Exploring trees without targets: their clusters, a map, copies and outliers."""

from ktesn.exploration.pipeline import explore
from ktesn.exploration.result import Exploration

__all__ = ["Exploration", "explore"]
