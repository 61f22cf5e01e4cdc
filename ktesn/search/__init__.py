"""Estimators that choose their parameters by cross-validation."""
