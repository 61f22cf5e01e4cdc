"""Reading model formats 1 to 3 into today's classes, so that they predict as they did."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from ktesn._utils.constraints import require
from ktesn.estimators.calibration import Calibration
from ktesn.estimators.repeats import RepeatedTrees
from ktesn.estimators.svm.machines import Voting
from ktesn.estimators.trend import TargetTransform
from ktesn.io import Reading
from ktesn.io.options import checked
from ktesn.kernels import TreeKernel
from ktesn.kernels.features import PART_TAG, Hashing
from ktesn.persist.legacy.kernels import fitted_kernel, reservoir
from ktesn.persist.schema import parameter_names, restore, stored_classes
from ktesn.persist.values import Decoder
from ktesn.search.results import SearchResults
from ktesn.trees import Dataset, Forest

State = dict[str, Any]

DEFAULTS_BEFORE_3 = {"exponent": 1, "max_degree": None}


def reading_from_notes(notes: Any) -> Reading:
    """Formats 1 and 2 note the flags of the command that wrote them, or else None."""
    require(isinstance(notes, dict | None), "its reading options are no mapping")
    given = checked(notes or {})
    options: State = {"values": False, "measurements": False, "records": False} | given
    if notes is not None:
        usual = {"words": True, "label_column": ("upos",), "linkage": "label", "unit": "module"}
        mask = "root" if given.get("targets") == "root" else "none"
        options = usual | {"namespaces": True, "mask": mask} | options
    return Reading(**options, decisive=frozenset(options), unknown=notes is None or None)


def _reading_of_3(reading: Reading) -> Reading:
    """JSON's nulls had nodes, and numerals, places and nested targets were nothing special."""
    views = tuple((name, own and _reading_of_3(own)) for name, own in reading.views)
    if reading.explicit is not False:
        return replace(reading, views=views)
    then: State = {"nulls": True, "numerals": "label", "places": False, "hide_nested": False}
    decisive = reading.decisive | {"nulls", "hide_nested"}
    return replace(reading, **then, decisive=decisive, views=views)


def _with_arrays_marked(forest: Forest) -> Forest:
    """No reading said whether its trees were JSON's arrays, but their roots do."""
    roots = {forest.symbols[code] for code in forest.labels[forest.offsets[:-1]].tolist()}
    if roots == {"array"} and forest.reading is not None and forest.reading.explicit is False:
        return forest.replace(reading=replace(forest.reading, arrays=True))
    return forest


def _candidate_before_3(candidate: State) -> State:
    """A search's candidates listed only what differed from the defaults, and named no class."""
    if "kind" in candidate:
        return {"kernel": "VectorKernel"} | candidate
    if "added" in candidate:
        candidate = candidate | {"added": list(map(_candidate_before_3, candidate["added"]))}
    return (DEFAULTS_BEFORE_3 if candidate["epsilon"] else {}) | candidate


def _voting(state: State) -> Voting:
    pairwise = bool(state.get("pairwise")) and len(state["classes"]) > 2
    return restore(Voting, {"classes": state["classes"], "pairwise": pairwise})


class LegacyDecoder(Decoder):
    def __init__(self, members: dict[str, bytes], manifest: dict[str, Any]) -> None:
        super().__init__(members)
        self._before_3 = manifest["version"] < 3
        self._noted = (
            reading_from_notes(manifest["notes"].get("reading")) if self._before_3 else None
        )
        self._shares_columns: set[TreeKernel] = set()  # sums whose parts are hashed with one tag

    def decode(self, kind: str, fields: dict[str, Any]) -> Any:
        if kind == "model":
            return self._model(**fields)
        if kind == "forest":
            return _with_arrays_marked(super().decode(kind, {"reading": self._noted} | fields))
        value = super().decode(kind, fields)
        return _reading_of_3(value) if kind == "reading" else value

    def _model(self, name: str, parameters: State, state: State | None) -> Any:
        kind = stored_classes()[name]
        if self._before_3:
            old = {k: v for k, v in DEFAULTS_BEFORE_3.items() if k in parameter_names(kind)}
            parameters = old | parameters
        if state is not None and "kernel" in state and parameters["kernel"] is None:
            parameters["kernel"] = clone(state["kernel"])  # None meant another kernel then
        if name == "ProfileKernel":
            parameters["derive"] = False
        model = kind(**parameters)
        if state is None:
            return model
        if isinstance(model, TreeKernel):
            return self._kernel(model, state)
        if name.startswith("TreeESN"):
            return restore(kind, model.get_params(deep=False) | self._esn(model, state))
        convert = self._search if name.startswith("Auto") else self._kernel_estimator
        return restore(kind, model.get_params(deep=False) | convert(name, state))

    def _kernel(self, kernel: TreeKernel, state: State) -> TreeKernel:
        require(isinstance(state["trees"], Dataset), "the kernel lacks its trees")
        fitted = fitted_kernel(kernel, state["learned"], state["trees"], keeps_trees=True)
        if "parts" in state["learned"] and not state["learned"].get("apart"):
            self._shares_columns.add(fitted)
        return fitted

    def _esn(self, model: Any, state: State) -> State:
        of_readout = {
            f"{name}_": state[name] for name in {"coef", "intercept", "classes"} & {*state}
        }
        return of_readout | {
            "reservoir_": reservoir(model, state["reservoir"]),
            "reading_": self._noted if self._before_3 else state["reading"],
            "n_node_features_": state["n_features"],
        }

    def _hashing(self, kernel: TreeKernel, n_columns: Any) -> Hashing:
        tag = 0 if kernel in self._shares_columns else PART_TAG
        return restore(Hashing, {"n_columns": n_columns, "part_tag": tag})

    def _kernel_estimator(self, name: str, state: State) -> State:
        kernel = state["kernel"]
        new = {"kernel_": kernel}
        if name == "TreeHasher":
            return new | {"hashing_": self._hashing(kernel, state["width"])}
        if name == "TreeNystroem":
            return new | {
                "component_indices_": state["indices"],
                "projection_": state["projection"],
            }

        new |= {"intercept_": state["intercepts"], "weights_": state["weights"]}
        n_outputs = len(state["intercepts"])
        if name.endswith("SVC"):
            new["voting_"] = _voting(state)
        else:  # before format 3, the regressor around it knew whether y had columns
            new["n_targets_"] = None if state.get("one_target") else n_outputs
            new["transform_"] = TargetTransform([], [])
        if name == "TreeSVC":
            new |= {"support_": state["support"], "n_iter_": state["iterations"]}
            new["weights_"] = state["weights"].tocsc()
        if name.startswith("Linear"):
            new["hashing_"] = self._hashing(kernel, state["weights"].shape[1])
            new["weights_"] = state["weights"].T
            new["landmark_weights_"] = state.get("landmark_weights")
            if new["landmark_weights_"] is None:  # format 2 kept a tree that it never used
                require(kernel.has_features, "the landmarks lack their weights")
                new["kernel_"] = kernel.against(kernel.trees_[:0])
                new["landmark_weights_"] = np.empty((0, n_outputs))
        return new

    def _search(self, name: str, state: State) -> State:
        model, candidates = state["model"], state["settings"]
        if self._before_3:
            candidates = list(map(_candidate_before_3, candidates))
            state = {"guess": np.nan, "importances": {}} | state
        if self._before_3 and name == "AutoRegressor" and state["one_target"]:
            require(model.n_outputs == 1, "the model's weights do not fit its targets")
            model.n_targets_ = None
        results = {name: state[name] for name in ("scores", "best", "bag", "metric", "importances")}
        results |= {"candidates": candidates, "constant_score": state["guess"], "auc": None}
        results["n_searched"], results["n_trees"] = state["n_trees"]
        new = {"best_estimator_": model, "results_": restore(SearchResults, results)}
        new["familiarity_"] = None
        if name == "AutoRegressor":
            return new | {"residual_quantiles_": None, "target_scores_": None}
        n_classes = len(model.classes_)
        calibration = {"slope": state["slope"], "biases": state.get("biases", np.zeros(n_classes))}
        repeats = RepeatedTrees.none(n_classes)
        if not self._before_3:
            repeats = restore(
                RepeatedTrees, {"indices": state["repeated"], "counts": state["counts"]}
            )
        return new | {
            "calibration_": restore(Calibration, calibration),
            "repeats_": repeats,
            "threshold_": None,
        }
