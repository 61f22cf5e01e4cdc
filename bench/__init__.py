"""Benchmarks of speed, memory and accuracy. They are no part of the package."""
