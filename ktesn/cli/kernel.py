"""From the flags to the kernel that they describe."""

import argparse
import math
import sys
import warnings
import zipfile
from dataclasses import fields
from functools import partial, reduce
from operator import add
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ktesn._utils.checks import check_integer
from ktesn._utils.parameters import flag_of
from ktesn.cli.kernel_flags import KERNELS, PREFIX, declaration
from ktesn.engine import Engine, KernelParameters, build_engine
from ktesn.trees import Examples

# Exact matches need no reservoir, so these do nothing where epsilon is 0.
OF_GRADED_MATCHES = (
    *("n_units", "input_scaling", "sigma", "connectivity"),
    *("max_degree", "exponent", "label_vectors"),
)
OF_NEIGHBOURS = "ordered", "parents", "sigma", "connectivity"


def _read_label_vectors(path: str) -> dict[str, Any]:
    try:
        with np.load(path) as file:
            labels, vectors = file["labels"], file["vectors"]
        return dict(zip(labels.astype(str).tolist(), vectors, strict=True))
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile):
        raise ValueError(
            f"{path} must be a NumPy .npz file with an array of strings, `labels`, and an array "
            "`vectors` with a row for each"
        ) from None


def graded_flags(given: dict[str, Any]) -> list[str]:
    return [flag_of(name) for name in OF_GRADED_MATCHES if name in given]


def seed_of(args: argparse.Namespace) -> int:
    return check_integer("--random-state", getattr(args, PREFIX + "random_state", 0), least=0)


def _draws(args: argparse.Namespace) -> bool:
    """Whether the command has a use of its own for a seed."""
    return args.command in ("evaluate", "explore") or getattr(args, "search", False)


def is_exact(parameters: dict[str, Any]) -> bool:
    epsilon = parameters.get("epsilon", math.inf)
    return epsilon == 0 or (epsilon is None and parameters.get("label_vectors") is None)


def _defaults(args: argparse.Namespace, given: dict[str, Any]) -> dict[str, Any]:
    """As the help says: the recommended ones, unless a flag asks for graded matches."""
    own = {field.name: field.default for field in fields(declaration(args.kernel))}
    own |= {"normalize": args.recommended is not None, "progress": sys.stderr.isatty()}
    graded = "label_vectors" not in given and (given.get("epsilon") or graded_flags(given))
    return own if graded or args.kernel != "ktesn" else own | (args.recommended or {})


def given_parameters(args: argparse.Namespace) -> dict[str, Any]:
    """The tree kernel's parameters that have a flag on the command line."""
    given = {k.removeprefix(PREFIX): v for k, v in vars(args).items() if k.startswith(PREFIX)}
    if getattr(args, "label_vectors", None):
        given["label_vectors"] = _read_label_vectors(args.label_vectors)
    if args.kernel == "ktesn" and is_exact(_defaults(args, given) | given):
        if idle := graded_flags(given):
            raise ValueError(f"{idle[0]} has no effect with --epsilon 0, which is exact")
        if "random_state" in given and not _draws(args):
            raise ValueError("--random-state has no effect on exact matches, which draw no weights")
    idle = [flag_of(name) for name in OF_NEIGHBOURS if given.get(name)]
    if idle and given.get("depth") == 0 and args.kernel == "ktesn":
        warnings.warn(
            f"{idle[0]} has no effect with --depth 0, which sees labels alone", stacklevel=1
        )
    if given.get("normalize") is False and given.get("gamma") is not None:
        raise ValueError("--no-normalize has no effect with --gamma, which normalises")
    return given


def all_parameters(args: argparse.Namespace) -> dict[str, Any]:
    given = given_parameters(args)
    return _defaults(args, given) | given


def vector_options(args: argparse.Namespace) -> dict[str, Any]:
    """The --vector flags that were given. If there are any, the files' vectors must be read."""
    given = {k: v for k, v in vars(args).items() if k.startswith("vector_") and v is not None}
    if given and args.vector_kernel is None:
        raise ValueError(f"{flag_of(next(iter(given)))} needs --vector-kernel")
    if "vector_gamma" in given and args.vector_kernel != "rbf":
        raise ValueError("--vector-gamma needs --vector-kernel rbf")
    return given


def is_pair(args: argparse.Namespace) -> bool:
    return args.pair or args.symmetric


def check_bins(args: argparse.Namespace, training: Any) -> None:
    measured = any(forest.measurements for forest in training.forests.values())
    if getattr(args, PREFIX + "bins", None) and not measured:
        raise ValueError("--bins has no effect, since these trees have no measurements")


def make_kernel(args: argparse.Namespace, training: Any, **setting: Any) -> Any:
    """The kernel that the flags and `setting` describe. Of several views, it is their sum."""
    from ktesn.kernels import VectorKernel
    from ktesn.kernels.pairs import PairKernel

    check_bins(args, training)
    make = partial(resolve_name(KERNELS[args.kernel]), **all_parameters(args) | setting)
    kernel = make()
    if is_pair(args):
        if not isinstance(training, Examples):
            raise ValueError("a pair has two trees; name them with --tree-column or --view")
        own = {name: getattr(kernel, name) for name in ("normalize", "n_jobs", "dtype")}
        kernel = PairKernel(kernel, args.symmetric, **own)
    elif isinstance(training, Examples):
        total = reduce(add, (make().on(name) for name in training.views))
        kernel = total.set_params(normalize=kernel.normalize)
    if not vector_options(args):
        return kernel
    vectors: Any = VectorKernel(args.vector_kernel, args.vector_gamma, normalize=kernel.normalize)
    if args.vector_weight is not None:
        vectors = args.vector_weight * vectors
    return kernel * vectors if args.vector_combine == "product" else kernel + vectors


def make_engine(args: argparse.Namespace, training: Any) -> Engine:
    """Without scikit-learn where it can be, which takes longer to load than most matrices."""
    combines = isinstance(training, Examples) or is_pair(args) or vector_options(args)
    if combines or args.kernel != "ktesn":
        return make_kernel(args, training).fit(training).engine_
    check_bins(args, training)
    return build_engine(KernelParameters(**all_parameters(args)), training)
