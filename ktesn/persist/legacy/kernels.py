"""Fitted kernels from formats 1 to 3, which kept their state in a mapping named `learned`."""

from typing import Any

import numpy as np

from ktesn import baselines
from ktesn._utils.constraints import require
from ktesn.baselines.maps import StructureMap
from ktesn.kernels import KTESN, PairKernel, ProfileKernel, TreeKernel, VectorKernel
from ktesn.kernels.bins.edges import BinGroups
from ktesn.kernels.bins.kernel import BinKernel, untrained_bin_kernel
from ktesn.kernels.compose import Combination, ViewKernel
from ktesn.kernels.idf import IDF
from ktesn.kernels.overlaps import Overlaps
from ktesn.kernels.pair import default_inner_kernel
from ktesn.kernels.profile.derived import DerivedMeasurements
from ktesn.kernels.profile.groups import Groups
from ktesn.kernels.profile.profiler import Profiler
from ktesn.kernels.radius import is_zero
from ktesn.pairsum.ranks import QuantileTransform
from ktesn.persist.schema import restore
from ktesn.reservoir import Reservoir
from ktesn.reservoir.isometric import IsometricReservoir

Learned = dict[str, Any]


def _new(kind: Any, **values: Any) -> Any:
    return restore(kind, values)


def _idf(learned: Learned) -> IDF:
    own = learned["rarity"]
    return _new(IDF, keys=own["keys"], frequencies=own["holders"], n_trees=own["n_trees"])


def reservoir(given: Any, learned: Learned) -> Reservoir:
    """`given` has the reservoir's parameters."""
    values = {name: getattr(given, name) for name in ("input_scaling", "ordered", "label_vectors")}
    values |= {"random_state": learned["seed"], "max_degree": learned["max_degree"]}
    values |= {"n_units": len(learned["bias"]), "_bias": learned["bias"]}
    values["_recurrent"] = learned["recurrent_weights"]
    if "axes" not in learned:
        return restore(Reservoir, values)
    return restore(
        IsometricReservoir, values | {"_centre": learned["centre"], "_axes": learned["axes"]}
    )


def _ktesn(kernel: KTESN, learned: Learned, trees: Any) -> Learned:
    is_exact = "radii" not in learned if kernel.epsilon is None else is_zero(kernel.epsilon)
    if is_exact or not isinstance(kernel.epsilon, str | None):
        radii = np.full(kernel.n_rounds, kernel.epsilon or 0.0)
    else:
        radii = learned["radii"]
    bin_kernels = []
    for own in learned.get("bins", ()):
        state = {"groups_": restore(BinGroups, learned["scales"]), "edges_": own["edges"]}
        state |= {"idf_": _idf(own) if kernel.idf else None, "trees_": None, "keys_": None}
        bin_kernels.append(restore(BinKernel, untrained_bin_kernel(kernel).get_params() | state))
    return {
        "idf_": _idf(learned) if kernel.idf else None,
        "n_features_": trees.n_features if kernel.features else 0,
        "reservoir_": None if is_exact else reservoir(kernel, learned),
        "radii_": radii,
        "bin_kernels_": bin_kernels,
    }


def _profile(kernel: ProfileKernel, learned: Learned, trees: Any) -> Learned:
    profiler = _new(
        Profiler,
        depth=kernel.depth,
        numerals=[learned["names"][index] for index in learned["numerals"].tolist()],
        derived=DerivedMeasurements([], []),
        ranking=_new(QuantileTransform, quantiles=learned["scales"]),
        groups=_new(Groups, **{name: learned[name] for name in ("labels", "keys", "pairs")}),
        **{name: learned[name] for name in ("seed", "names", "density", "cells")},
    )
    return {
        "profiler_": profiler,
        "kept_": learned["columns"],
        "ranking_": _new(QuantileTransform, quantiles=learned["quantiles"]),
        "weights_": learned["weights"],
        "mean_distance_": learned["spacing"],
    }


def _pair(kernel: PairKernel, learned: Learned, trees: Any) -> Learned:
    inner = default_inner_kernel() if kernel.kernel is None else kernel.kernel
    sides, depth = [trees.view(name) for name in learned["labels"]], getattr(inner, "depth", None)
    overlaps = _new(
        Overlaps,
        depth=2 if depth is None else depth,
        ordered=getattr(inner, "ordered", True),
        label_vectors=getattr(inner, "label_vectors", None),
        idf=_idf(learned),
        **{name: learned[name] for name in ("centre", "means", "spreads")},
    )
    alike = sides[0].n_features == sides[1].n_features
    return {
        "views_": learned["labels"],
        "overlaps_": overlaps,
        "kernel_": fitted_kernel(
            inner, learned["inner"], sides[0] if alike else sides[0].keep_columns(())
        ),
    }


def _combination(kernel: Combination, learned: Learned, trees: Any) -> Learned:
    of_parts = [learned] if isinstance(kernel, ViewKernel) else learned["parts"]
    pairs = zip(kernel.operands(), of_parts, strict=True)
    own_trees = kernel.input_of_parts(trees)
    return {"parts_": [fitted_kernel(part, own, own_trees) for (_, part), own in pairs]}


def _vector(kernel: VectorKernel, learned: Learned, trees: Any) -> Learned:
    gamma = learned["gamma"] if kernel.kind == "rbf" else None
    return {"centre_": learned["centre"], "shift_": learned.get("shift"), "gamma_": gamma}


def _som(kernel: baselines.SOMKernel, learned: Learned, trees: Any) -> Learned:
    of_grid = {name: getattr(kernel, name) for name in ("width", "height", "label_weight")}
    return {"map_": restore(StructureMap, of_grid | learned)}


def _same_names(kernel: TreeKernel, learned: Learned, trees: Any) -> Learned:
    return {f"{name}_": value for name, value in learned.items()}


STATE_OF: dict[type, Any] = {
    KTESN: _ktesn,
    ProfileKernel: _profile,
    PairKernel: _pair,
    Combination: _combination,
    VectorKernel: _vector,
    baselines.SOMKernel: _som,
    TreeKernel: _same_names,
}


def fitted_kernel(kernel: Any, learned: Learned, trees: Any, *, keeps_trees: bool = False) -> Any:
    """An unfitted kernel's fitted twin. Only the outermost kernel of a model keeps its trees."""
    require(isinstance(kernel, TreeKernel), "a kernel's part is no kernel")
    kernel.check_parameters()
    kernel.check_kind(trees)
    state_of = next(each for kind, each in STATE_OF.items() if isinstance(kernel, kind))
    state = state_of(kernel, learned, trees) | {"trees_": trees if keeps_trees else None}
    state["keys_"] = None  # these files do not list the training records' keys
    return restore(type(kernel), kernel.get_params(deep=False) | state)
