"""Bringing a model of format 1 or 2 up to today's, so that it predicts as it did."""

from typing import Any

import numpy as np
from sklearn.base import clone

from ktesn.persist.fields import MODELS

DEFAULTS_THEN = {"exponent": 1, "max_degree": None}


def _term(term: dict[str, Any]) -> dict[str, Any]:
    """A setting listed only what differed from the defaults, and named no class."""
    if "kind" in term:
        return {"kernel": "VectorKernel"} | term
    added = {"added": list(map(_term, term["added"]))} if "added" in term else {}
    return (DEFAULTS_THEN if term["epsilon"] else {}) | term | added


def migrate(
    name: str, parameters: dict[str, Any], state: dict[str, Any] | None, reading: Any
) -> None:
    """Change one model's parameters and state in place. The models within it are done already."""
    for parameter in DEFAULTS_THEN.keys() & MODELS[name].parameters.split():
        parameters.setdefault(parameter, DEFAULTS_THEN[parameter])
    if state is None:
        return
    if "kernel" in state and parameters["kernel"] is None:
        parameters["kernel"] = clone(state["kernel"])  # None meant another kernel then
    if name.startswith("Auto"):
        state |= {"settings": list(map(_term, state["settings"])), "guess": np.nan}
        state["importances"] = {}
    if name == "AutoClassifier":
        n_classes = len(state["model"].classes_)
        state |= {"biases": np.zeros(n_classes), "repeated": [], "counts": np.empty((0, n_classes))}
    if name.endswith("Ridge"):
        state["one_target"] = False  # the regressor around it knew
    if name == "AutoRegressor":
        state["model"]._restore_shape(state)
    if name.startswith("TreeESN"):
        state["reading"] = reading
    if name.startswith("Linear"):
        state["landmark_weights"] = None
