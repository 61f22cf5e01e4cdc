"""Classifiers and regressors that are trained with one given kernel or reservoir."""
