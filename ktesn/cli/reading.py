"""The flags by which every command reads trees."""

import argparse
from collections.abc import Sequence
from typing import Any

from ktesn.formats import read
from ktesn.trees import Forest


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading")
    group.add_argument("--format", help="by default found from each file")
    group.add_argument("--view", help="which tree field of a line to take")


def shaping_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options given that decide which tree a record becomes. A model remembers them."""
    return {} if args.view is None else {"view": args.view}


def read_trees(
    paths: Sequence[str], args: argparse.Namespace, remembered: dict[str, Any] | None = None
) -> Forest:
    """The files as one forest. `remembered` options apply where no flag overrides them."""
    forest = read(paths, args.format, **(remembered or {}) | shaping_options(args))
    if not len(forest):
        raise ValueError(f"there are no trees in {', '.join(paths)}")
    return forest
