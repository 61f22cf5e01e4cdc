"""Measurements as labels: a value counts by its quantile bin, and equal patterns of bins match."""

from ktesn.engine.bins.engine import BinnedEngine, checked_bins

__all__ = ["BinnedEngine", "checked_bins"]
