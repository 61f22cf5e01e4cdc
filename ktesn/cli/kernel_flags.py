"""Flags for a kernel's parameters, made from their declarations."""

import argparse
import sys
from contextlib import suppress
from dataclasses import Field, fields
from typing import Any

from ktesn.engine import ActivationEngine, Engine, KernelParameters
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


def add_kernel_flags(parser: argparse.ArgumentParser, normalize: bool) -> None:
    """Add --kernel, and the flags of the kernel that the command line names."""
    choice = {"choices": KERNELS, "default": "ktesn", "type": str.lower}
    peek = type(parser)(parser.prog, add_help=False, allow_abbrev=False)
    peek.add_argument("--kernel", **choice)  # type: ignore[arg-type]
    name = peek.parse_known_args(parser.get_default("command_line"))[0].kernel

    group = parser.add_argument_group("kernel")
    group.add_argument("--kernel", help="with --help, lists that kernel's flags", **choice)  # type: ignore[arg-type]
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


def given_parameters(args: argparse.Namespace) -> dict[str, Any]:
    """The kernel's parameters that have a flag on the command line."""
    return {k.removeprefix(PREFIX): v for k, v in vars(args).items() if k.startswith(PREFIX)}


def all_parameters(args: argparse.Namespace) -> dict[str, Any]:
    defaults = {field.name: field.default for field in fields(_declaration(args.kernel))}
    ours = {"normalize": args.normalize_by_default, "progress": sys.stderr.isatty()}
    return defaults | ours | given_parameters(args)


def make_kernel(args: argparse.Namespace) -> Any:
    from ktesn.kernels import KTESN

    return (KTESN if args.kernel == "ktesn" else _declaration(args.kernel))(**all_parameters(args))


def make_engine(args: argparse.Namespace, training: Forest) -> Engine:
    if args.kernel == "ktesn":
        return ActivationEngine.for_training(KernelParameters(**all_parameters(args)), training)
    return make_kernel(args)._engine_for(training)
