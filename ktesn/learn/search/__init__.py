"""Estimators that choose their kernel by cross-validation."""
