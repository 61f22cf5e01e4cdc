"""Flags for a kernel's parameters, made from their declarations."""

import argparse
from contextlib import suppress
from dataclasses import Field, fields
from pkgutil import resolve_name
from typing import Any

from ktesn._utils.parameters import as_value, flag_of
from ktesn.engine import KernelParameters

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


def declaration(name: str) -> type:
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
    for field in (each for each in fields(declaration(name)) if each.name not in unflagged):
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
