"""Flags for a kernel's parameters, made from their declarations."""

import argparse
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ktesn._utils.declared import parameter_fields
from ktesn._utils.flags import as_value, flag_of
from ktesn.cli.help import only_if, wants_all

# Each name's class, which is imported only when it is used. The baselines load scikit-learn.
KERNELS = {
    "default": "ktesn.kernels:KTESN",  # `default_kernel` takes the parameters of KTESN
    "ktesn": "ktesn.kernels:KTESN",
    "profile": "ktesn.kernels:ProfileKernel",
    "st": "ktesn.baselines:SubtreeKernel",
    "sst": "ktesn.baselines:SubsetTreeKernel",
    "pt": "ktesn.baselines:PartialTreeKernel",
    "som": "ktesn.baselines:SOMKernel",
    "gtm": "ktesn.baselines:GTMKernel",
    "lk": "ktesn.baselines:LinkageKernel",
}
PREFIX = "kernel__"
ABOUT_THE_DEFAULT_KERNEL = (
    "The default kernel is the mean of several kernels in which subtrees match only if they are "
    "equal, and a flag holds for each of them. --label-vectors adds graded matches. An --epsilon "
    "above 0, or a flag of the reservoir such as --sigma, asks for graded matches alone, whose "
    "defaults are those of `ktesn gram`, normalised."
)


def kernel_class(name: str) -> Any:
    """The class that declares the parameters of a --kernel."""
    return resolve_name(KERNELS[name])


def _value(text: str) -> Any:
    """A number where the text is one, or several. The kernel itself checks the value."""
    if "," in text:
        return tuple(map(_value, text.split(",")))
    for kind in int, float:
        with suppress(ValueError):
            return kind(text)
    return None if text.lower() == "none" else text.lower()


def _add_combining_flags(add_flag: Callable[..., None]) -> None:
    add_flag(
        "--pair",
        action="store_true",
        help="compare pairs by what their two trees share, and do not add up the views' kernels",
    )
    add_flag(
        "--symmetric", action="store_true", help="as --pair, where a pair's order means nothing"
    )
    add_flag(
        "--vector-kernel",
        choices=("linear", "rbf"),
        type=str.lower,
        help="also compare the vectors beside the trees of an SVM-light-TK or KeLP file",
    )
    add_flag(
        "--vector-combine",
        choices=("sum", "product"),
        type=str.lower,
        help="add that kernel to the trees' (the default), or multiply the two",
    )
    add_flag("--vector-weight", type=float, metavar="VALUE", help="its factor; default 1")
    add_flag(
        "--vector-gamma", type=float, metavar="VALUE", help="for rbf; by default from the data"
    )


def _add_parameter_flags(add_flag: Callable[..., None], kernel: str, for_matrix: bool) -> None:
    # Progress follows the terminal, and no file gives nodes features.
    without_flag = {"progress", "features"} if for_matrix else {"progress", "features", "dtype"}
    for field in parameter_fields(kernel_class(kernel)):
        if field.name in without_flag:
            continue
        if field.name == "label_vectors":
            help = "a NumPy file with the arrays `labels` and `vectors`, so that near labels match"
            add_flag("--label-vectors", metavar="NPZ", help=help)
            continue
        help = field.metadata["meaning"]
        if kernel != "default":  # whose parts differ in their defaults
            default = not for_matrix if field.name == "normalize" else field.default
            help += f" Default: {as_value(default)}."
        how: dict[str, Any] = {"type": _value, "metavar": "VALUE"}
        if field.metadata["kind"] == "bool":
            how = {"action": argparse.BooleanOptionalAction}
        add_flag(
            flag_of(field.name),
            dest=PREFIX + field.name,
            default=argparse.SUPPRESS,
            help=help.replace("%", "%%"),
            **how,
        )


def add_kernel_flags(
    parser: argparse.ArgumentParser, preface: str = "", *, for_matrix: bool = False
) -> None:
    """Add --kernel, and the flags of the kernel that the command line names.

    A command that writes a matrix starts from KTESN, and leaves each kernel its own defaults. The
    others start from the default kernel, and normalise whichever they are given.
    """
    usual = "ktesn" if for_matrix else "default"
    choice: dict[str, Any] = {"choices": KERNELS, "default": usual, "type": str.lower}
    # Which flags there are depends on --kernel, so it is parsed before the others.
    first_pass = type(parser)(parser.prog, add_help=False, allow_abbrev=False)
    first_pass.add_argument("--kernel", **choice)
    kernel = first_pass.parse_known_args(parser.get_default("command_line"))[0].kernel

    if kernel == "default":
        preface = f"{preface} {ABOUT_THE_DEFAULT_KERNEL}"
    is_named = any(word.startswith("--kernel") for word in parser.get_default("command_line"))
    shown = for_matrix or is_named or wants_all(parser)
    group = parser.add_argument_group("kernel", (preface.strip() or None) if shown else None)

    def add_flag(*names: str, help: str, **how: Any) -> None:
        group.add_argument(*names, help=only_if(shown, help), **how)

    add_flag("--kernel", help=f"`{usual}` unless given; with --help, lists its flags", **choice)
    _add_combining_flags(add_flag)
    _add_parameter_flags(add_flag, kernel, for_matrix)
    parser.set_defaults(normalize_by_default=kernel == "default" or not for_matrix)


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


def given_parameters(args: argparse.Namespace) -> dict[str, Any]:
    """The tree kernel's parameters that have a flag on the command line."""
    given = {
        name.removeprefix(PREFIX): value
        for name, value in vars(args).items()
        if name.startswith(PREFIX)
    }
    if getattr(args, "label_vectors", None):
        given["label_vectors"] = _read_label_vectors(args.label_vectors)
    return given


def wants_vectors(args: argparse.Namespace) -> bool:
    """Whether a flag asks for the vectors beside the trees, which must then be read."""
    for name, value in vars(args).items():
        if name.startswith("vector_") and value is not None and args.vector_kernel is None:
            raise ValueError(f"{flag_of(name)} needs --vector-kernel")
    if args.vector_gamma is not None and args.vector_kernel != "rbf":
        raise ValueError("--vector-gamma needs --vector-kernel rbf")
    return args.vector_kernel is not None


def wants_pair(args: argparse.Namespace) -> bool:
    return args.pair or args.symmetric
