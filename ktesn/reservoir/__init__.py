"""The untrained Tree Echo State Network that gives each node a state."""

from ktesn.reservoir.parameters import ReservoirOptions, ReservoirParameters
from ktesn.reservoir.reservoir import Reservoir

__all__ = ["Reservoir", "ReservoirOptions", "ReservoirParameters"]
