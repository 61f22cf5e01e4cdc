"""Model files: versioned, without pickle, and checked as they are read."""

from ktesn.persist.archive import load, save

__all__ = ["load", "save"]
