"""Flags for a kernel's parameters, made from their declarations."""

import argparse
import sys
import zipfile
from contextlib import suppress
from dataclasses import Field, fields
from typing import Any

import numpy as np

from ktesn.engine import Engine, KernelParameters, build_engine
from ktesn.trees import Forest

KERNELS = ("ktesn", "st", "sst", "pt", "som", "gtm", "lk")
PREFIX = "kernel__"


def _value(text: str) -> Any:
    """A number where the text is one. The kernel itself checks the value."""
    for kind in int, float:
        with suppress(ValueError):
            return kind(text)
    return None if text.lower() == "none" else text.lower()


def _declaration(name: str) -> type:
    """The dataclass of a kernel's parameters. KTESN's needs no scikit-learn, which loads slowly."""
    if name == "ktesn":
        return KernelParameters
    from ktesn.baselines import _BY_NAME

    return _BY_NAME[name]


def _has_flag(field: Field[Any]) -> bool:
    return field.name != "progress" and "mapping" not in field.metadata["kind"]


def _add_vector_flags(group: Any, kernel: str) -> None:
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


def add_kernel_flags(parser: argparse.ArgumentParser, normalize: bool) -> None:
    """Add --kernel, and the flags of the kernel that the command line names."""
    choice = {"choices": KERNELS, "default": "ktesn", "type": str.lower}
    peek = type(parser)(parser.prog, add_help=False, allow_abbrev=False)
    peek.add_argument("--kernel", **choice)  # type: ignore[arg-type]
    name = peek.parse_known_args(parser.get_default("command_line"))[0].kernel

    group = parser.add_argument_group("kernel")
    group.add_argument("--kernel", help="with --help, lists that kernel's flags", **choice)  # type: ignore[arg-type]
    _add_vector_flags(group, name)
    parser.set_defaults(normalize_by_default=normalize)
    for field in filter(_has_flag, fields(_declaration(name))):
        default = normalize if field.name == "normalize" else field.default
        how: dict[str, Any] = (
            {"action": argparse.BooleanOptionalAction}
            if field.metadata["kind"] == "bool"
            else {"type": _value, "metavar": "VALUE"}
        )
        group.add_argument(
            "--" + field.name.replace("_", "-"),
            dest=PREFIX + field.name,
            default=argparse.SUPPRESS,
            help=f"{field.metadata['meaning']} Default: {default}.".replace("%", "%%"),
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


def given_parameters(args: argparse.Namespace) -> dict[str, Any]:
    """The tree kernel's parameters that have a flag on the command line."""
    given = {k.removeprefix(PREFIX): v for k, v in vars(args).items() if k.startswith(PREFIX)}
    if getattr(args, "label_vectors", None):
        given["label_vectors"] = _read_label_vectors(args.label_vectors)
    return given


def all_parameters(args: argparse.Namespace) -> dict[str, Any]:
    defaults = {field.name: field.default for field in fields(_declaration(args.kernel))}
    ours = {"normalize": args.normalize_by_default, "progress": sys.stderr.isatty()}
    return defaults | ours | given_parameters(args)


def vector_options(args: argparse.Namespace) -> dict[str, Any]:
    """The --vector flags that were given. If there are any, the files' vectors must be read."""
    given = {k: v for k, v in vars(args).items() if k.startswith("vector_") and v is not None}
    if given and args.vector_kernel is None:
        raise ValueError(f"--{next(iter(given)).replace('_', '-')} needs --vector-kernel")
    return given


def make_kernel(args: argparse.Namespace) -> Any:
    from ktesn.kernels import KTESN, VectorKernel

    kernel = (KTESN if args.kernel == "ktesn" else _declaration(args.kernel))(
        **all_parameters(args)
    )
    if not vector_options(args):
        return kernel
    vectors: Any = VectorKernel(args.vector_kernel, args.vector_gamma, normalize=kernel.normalize)
    if args.vector_weight is not None:
        vectors = args.vector_weight * vectors
    return kernel * vectors if args.vector_combine == "product" else kernel + vectors


def make_engine(args: argparse.Namespace, training: Forest) -> Engine:
    if args.kernel == "ktesn" and not vector_options(args):
        return build_engine(KernelParameters(**all_parameters(args)), training)
    return make_kernel(args)._engine_for(training)
