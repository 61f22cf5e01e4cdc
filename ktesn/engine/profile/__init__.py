"""The kernel on profiles. `profiler` makes a wide table, and `engine` compares its ranks."""

from ktesn.engine.profile.engine import ProfileEngine

__all__ = ["ProfileEngine"]
