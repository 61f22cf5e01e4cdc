"""Flags for a kernel's parameters, made from their declarations."""

import argparse
import math
import sys
import zipfile
from contextlib import suppress
from dataclasses import Field, fields
from functools import partial, reduce
from operator import add
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ktesn._utils.checks import check_integer
from ktesn._utils.parameters import as_value, flag_of
from ktesn.engine import Engine, KernelParameters, build_engine
from ktesn.trees import Examples
from ktesn.trees.examples import views_of

KERNELS = {
    "ktesn": "ktesn.kernels:KTESN",
    "profile": "ktesn.kernels.profile:ProfileKernel",
    "st": "ktesn.baselines:SubtreeKernel",
    "sst": "ktesn.baselines:SubsetTreeKernel",
    "pt": "ktesn.baselines:PartialTreeKernel",
    "som": "ktesn.baselines:SOMKernel",
    "gtm": "ktesn.baselines:GTMKernel",
    "lk": "ktesn.baselines:LinkageKernel",
}
PREFIX = "kernel__"
# Exact matches need no reservoir, so these do nothing where epsilon is 0.
OF_GRADED_MATCHES = (
    *("n_units", "input_scaling", "sigma", "connectivity"),
    *("max_degree", "exponent", "label_vectors"),
)
EXACT_UNLESS_ASKED = (
    "By default subtrees match only if they are equal. With --label-vectors, --epsilon is auto. "
    "Otherwise an --epsilon above 0, or a flag of the reservoir such as --sigma, asks for graded "
    "matches, whose defaults are those of `ktesn gram`, normalised."
)


def _value(text: str) -> Any:
    """A number where the text is one, or several. The kernel itself checks the value."""
    if "," in text:
        return tuple(map(_value, text.split(",")))
    for kind in int, float:
        with suppress(ValueError):
            return kind(text)
    return None if text.lower() == "none" else text.lower()


def _declaration(name: str) -> type:
    """The dataclass of a kernel's parameters. KTESN's needs no scikit-learn, which loads slowly."""
    return KernelParameters if name == "ktesn" else resolve_name(KERNELS[name])


def _add_combining_flags(group: Any, kernel: str) -> None:
    group.add_argument(
        "--pair",
        action="store_true",
        help="compare pairs by what their two trees share, and do not add up the views' kernels",
    )
    group.add_argument(
        "--symmetric", action="store_true", help="the same, where a pair's order means nothing"
    )
    if kernel == "ktesn":
        group.add_argument(
            "--label-vectors",
            metavar="NPZ",
            help="a NumPy file with the arrays `labels` and `vectors`, so that near labels match",
        )
    group.add_argument(
        "--vector-kernel",
        choices=("linear", "rbf"),
        type=str.lower,
        help="also compare the vectors beside the trees of an SVM-light-TK or KeLP file",
    )
    group.add_argument(
        "--vector-combine",
        choices=("sum", "product"),
        type=str.lower,
        help="add that kernel to the trees' (the default), or multiply the two",
    )
    group.add_argument("--vector-weight", type=float, metavar="VALUE", help="its factor; default 1")
    group.add_argument(
        "--vector-gamma", type=float, metavar="VALUE", help="for rbf; by default from the data"
    )


def _default_in_help(field: Field[Any], recommended: dict[str, Any]) -> str:
    default = recommended.get(field.name, field.default)
    if field.name == "normalize" or default == field.default:
        return f"Default: {as_value(default)}."
    return f"Default: {as_value(default)}, or {as_value(field.default)} for graded matches."


def add_kernel_flags(
    parser: argparse.ArgumentParser, recommended: dict[str, Any] | None = None, preface: str = ""
) -> None:
    """Add --kernel, and the flags of the kernel that the command line names.

    `recommended` replaces KTESN's own defaults, and has every kernel normalised.
    """
    choice = {"choices": KERNELS, "default": "ktesn", "type": str.lower}
    peek = type(parser)(parser.prog, add_help=False, allow_abbrev=False)
    peek.add_argument("--kernel", **choice)  # type: ignore[arg-type]
    name = peek.parse_known_args(parser.get_default("command_line"))[0].kernel

    defaults = {"normalize": recommended is not None}
    if recommended and name == "ktesn":
        defaults, preface = recommended, f"{preface} {EXACT_UNLESS_ASKED}"
    group = parser.add_argument_group("kernel", preface.strip() or None)
    group.add_argument("--kernel", help="with --help, lists that kernel's flags", **choice)  # type: ignore[arg-type]
    _add_combining_flags(group, name)
    parser.set_defaults(recommended=recommended)
    # No file gives nodes features, and only `gram` hands out a matrix.
    unflagged = ["progress", "features", "label_vectors"] + ["dtype"] * bool(recommended)
    for field in (each for each in fields(_declaration(name)) if each.name not in unflagged):
        how: dict[str, Any] = (
            {"action": argparse.BooleanOptionalAction}
            if field.metadata["kind"] == "bool"
            else {"type": _value, "metavar": "VALUE"}
        )
        help = f"{field.metadata['meaning']} {_default_in_help(field, defaults)}"
        group.add_argument(
            flag_of(field.name),
            dest=PREFIX + field.name,
            default=argparse.SUPPRESS,
            help=help.replace("%", "%%"),
            **how,
        )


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
    """As EXACT_UNLESS_ASKED says."""
    own = {field.name: field.default for field in fields(_declaration(args.kernel))}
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
    measured = any(forest.measurements for forest in views_of(training).values())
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
