"""What a model file holds of each class. A change here is a change of the format."""

from typing import NamedTuple

from ktesn import baselines
from ktesn.approx.hasher import TreeHasher
from ktesn.approx.nystroem import TreeNystroem
from ktesn.kernels import KTESN, VectorKernel
from ktesn.kernels.algebra import KernelProduct, KernelSum, ScaledKernel, ViewKernel
from ktesn.kernels.pairs import PairKernel
from ktesn.kernels.profile import ProfileKernel
from ktesn.learn import (
    AutoClassifier,
    AutoRegressor,
    TreeESN,
    TreeESNClassifier,
    TreeESNRegressor,
    TreeSVC,
)
from ktesn.learn.readouts.linear import LinearTreeRidge, LinearTreeSVC
from ktesn.learn.readouts.ridge import TreeRidge


class Fields(NamedTuple):
    model: type
    parameters: str  # of its constructor; `migrations` fills in what an older file lacks
    state: str  # the entries of its `_state()`, which its `_restore` checks


FOREST = "symbols labels degrees features labelled measurements targets names vectors reading"

_COMMON = "normalize dtype n_jobs progress"
_RESERVOIR = (
    "n_units input_scaling sigma connectivity max_degree ordered label_vectors random_state"
)
_KERNEL = "trees learned"
_POOLED = "reservoir n_features reading"
_READOUT = "kernel weights intercepts"
_AUTO = "label_vectors scoring cv fixed route n_jobs progress random_state"
_SEARCH = "model settings scores best bag guess n_trees metric importances"

MODELS = {
    fields.model.__name__: fields
    for fields in (
        Fields(
            KTESN,
            f"{_COMMON} {_RESERVOIR} epsilon exponent counts gamma depth parents idf features bins",
            _KERNEL,
        ),
        Fields(VectorKernel, f"{_COMMON} kind gamma", _KERNEL),
        Fields(ProfileKernel, f"{_COMMON} gamma depth random_state", _KERNEL),
        Fields(PairKernel, f"{_COMMON} kernel symmetric views gamma", _KERNEL),
        Fields(KernelSum, f"{_COMMON} k1 k2", _KERNEL),
        Fields(KernelProduct, f"{_COMMON} k1 k2", _KERNEL),
        Fields(ScaledKernel, f"{_COMMON} weight kernel", _KERNEL),
        Fields(ViewKernel, f"{_COMMON} kernel view", _KERNEL),
        Fields(baselines.SubtreeKernel, f"{_COMMON} decay leaves", _KERNEL),
        Fields(baselines.SubsetTreeKernel, f"{_COMMON} decay leaves", _KERNEL),
        Fields(baselines.PartialTreeKernel, f"{_COMMON} decay mu terminal_factor", _KERNEL),
        Fields(
            baselines.SOMKernel,
            f"{_COMMON} width height epsilon label_weight n_epochs random_state",
            _KERNEL,
        ),
        Fields(
            baselines.GTMKernel,
            f"{_COMMON} width height epsilon exponent n_basis n_epochs random_state",
            _KERNEL,
        ),
        Fields(
            baselines.LinkageKernel,
            f"{_COMMON} q depth_decay residue_similarity bond_similarity",
            _KERNEL,
        ),
        Fields(
            TreeSVC,
            "kernel C multi_class class_weight decision_function_shape tol max_iter",
            "kernel support classes weights intercepts pairwise iterations",
        ),
        Fields(TreeESN, f"{_RESERVOIR} pooling", _POOLED),
        Fields(TreeESNRegressor, f"{_RESERVOIR} pooling alpha", f"{_POOLED} coef intercept"),
        Fields(
            TreeESNClassifier,
            f"{_RESERVOIR} pooling alpha class_weight",
            f"{_POOLED} coef intercept classes",
        ),
        Fields(AutoClassifier, f"{_AUTO} class_weight", f"{_SEARCH} slope biases repeated counts"),
        Fields(AutoRegressor, _AUTO, _SEARCH),
        Fields(TreeRidge, "kernel alpha", f"{_READOUT} one_target"),
        Fields(LinearTreeRidge, "kernel alpha", f"{_READOUT} landmark_weights one_target"),
        Fields(LinearTreeSVC, "kernel C", f"{_READOUT} landmark_weights classes"),
        Fields(TreeHasher, "kernel n_features", "kernel width"),
        Fields(TreeNystroem, "kernel n_components random_state", "kernel indices projection"),
    )
}
