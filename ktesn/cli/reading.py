"""The flags by which every command reads trees."""

import argparse
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ktesn.formats import FormatError, Reading, read_like
from ktesn.formats.options import OPTIONS, SWITCHES, flag
from ktesn.formats.reading import read_with
from ktesn.trees import Forest


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading", "A FILE may be gzipped, a folder, or - for stdin.")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1252 (default: UTF-8)")
    group.add_argument("--skip-bad", action="store_true", help="drop bad records, and sum them up")
    group.add_argument("--list-bad", action="store_true", help="drop bad records, and list each")
    for name, option in OPTIONS.items():
        how: dict[str, Any] = {"metavar": "NAME"}
        if name in SWITCHES:
            how = {"action": argparse.BooleanOptionalAction}
        elif isinstance(option["kind"], tuple):
            how = {"type": str.lower, "choices": option["kind"]}
        group.add_argument(flag(name), help=option["help"], **how)


def shaping_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in OPTIONS if (value := getattr(args, name)) is not None}


def read_trees(
    paths: Sequence[str],
    args: argparse.Namespace,
    like: Reading | None = None,
    *,
    vectors: bool = False,
) -> Forest:
    """The files as one forest, read `like` the training trees. A flag may not say otherwise."""
    like = Reading.from_notes(like) if isinstance(like, dict) else like
    skips = args.skip_bad or args.list_bad
    given = {name: getattr(args, name) for name in OPTIONS}
    shared = bool(getattr(args, "against", None))  # a flag may be meant for the other side's files
    try:
        errors = "skip" if skips else "raise"
        forest = read_with(paths, given, like, args.encoding, errors, vectors, strict=not shared)
    except FormatError as error:
        if skips or "(--" in str(error):  # the message already names a better flag
            raise
        raise FormatError(f"{error} (--skip-bad leaves bad records out)") from None
    if not len(forest):
        raise ValueError(f"there are no trees in {', '.join(paths)}")
    if args.targets == "root" and _inner_labels_are_targets(forest):
        warnings.warn(
            "the nodes below the roots are labelled with targets too, which gives the answers "
            "away; mask them first with Forest.relabel",
            stacklevel=1,
        )
    return read_like(forest, like)


def _inner_labels_are_targets(forest: Forest) -> bool:
    inner = forest.degrees > 0
    inner[forest.offsets[:-1]] = False
    labels = {forest.symbols[code] for code in np.unique(forest.labels[inner])}
    targets = set() if forest.targets is None else set(map(str, forest.targets))
    return bool(labels) and labels <= targets
