"""The reservoir activation kernel for trees."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ktesn.engine import gram, set_gram
from ktesn.formats import FormatError, as_forest, from_parents, parse, read
from ktesn.reservoir import Reservoir
from ktesn.trees import Examples, Forest, Tree

if TYPE_CHECKING:
    from ktesn.approx.hasher import TreeHasher
    from ktesn.approx.neighbours import nearest
    from ktesn.approx.nystroem import TreeNystroem
    from ktesn.exploring import Exploration, explore
    from ktesn.kernels import KTESN, VectorKernel
    from ktesn.kernels.pairs import PairKernel
    from ktesn.kernels.profile import ProfileKernel
    from ktesn.learn import (
        AutoClassifier,
        AutoRegressor,
        GramSearchCV,
        TreeESN,
        TreeESNClassifier,
        TreeESNRegressor,
        TreeSVC,
    )
    from ktesn.persist import load, save
    from ktesn.scale.cluster import dask_gram

__version__ = "0.2.0"

__all__ = [
    "KTESN",
    "AutoClassifier",
    "AutoRegressor",
    "Examples",
    "Exploration",
    "Forest",
    "FormatError",
    "GramSearchCV",
    "PairKernel",
    "ProfileKernel",
    "Reservoir",
    "Tree",
    "TreeESN",
    "TreeESNClassifier",
    "TreeESNRegressor",
    "TreeHasher",
    "TreeNystroem",
    "TreeSVC",
    "VectorKernel",
    "as_forest",
    "dask_gram",
    "explore",
    "from_parents",
    "gram",
    "load",
    "nearest",
    "parse",
    "read",
    "save",
    "set_gram",
]

# Importing scikit-learn takes longer than most Gram matrices, so these load at first use.
_LAZY_NAMES = {
    "KTESN": "kernels",
    "VectorKernel": "kernels",
    "PairKernel": "kernels.pairs",
    "ProfileKernel": "kernels.profile",
    "AutoClassifier": "learn",
    "AutoRegressor": "learn",
    "GramSearchCV": "learn",
    "TreeESN": "learn",
    "TreeESNClassifier": "learn",
    "TreeESNRegressor": "learn",
    "TreeSVC": "learn",
    "TreeHasher": "approx.hasher",
    "TreeNystroem": "approx.nystroem",
    "dask_gram": "scale.cluster",
    "nearest": "approx.neighbours",
    "explore": "exploring",
    "Exploration": "exploring",
    "load": "persist",
    "save": "persist",
}
_LAZY_MODULES = ("baselines", "datasets", "plot")


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return import_module(f"ktesn.{name}")
    if name in _LAZY_NAMES:
        return getattr(import_module(f"ktesn.{_LAZY_NAMES[name]}"), name)
    raise AttributeError(f"module 'ktesn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_LAZY_MODULES, "__version__"])
