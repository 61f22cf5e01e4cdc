"""The flags by which every command reads trees."""

import argparse
import re
from collections.abc import Sequence
from typing import Any

from ktesn._utils.flags import flag_of
from ktesn.cli.help import add_help_all, only_if, wants_all
from ktesn.cli.text import with_flags
from ktesn.io import FormatError, Reading, read_like
from ktesn.io.options import OPTIONS, SWITCHES
from ktesn.io.reading import read_with

USUAL = ("skip_bad", "targets", "tree_column", "target_column")
SEVERAL = ("tree_column", "view")


def add_reading_flags(parser: argparse.ArgumentParser, usual: Sequence[str] = USUAL) -> None:
    """--help lists the `usual` ones, and --help-all the others too."""
    add_help_all(parser)
    every = wants_all(parser)
    group = parser.add_argument_group("reading (a FILE may be gzipped, a folder, or - for stdin)")
    help = only_if(every or "skip_bad" in usual, "drop bad records, and sum them up")
    group.add_argument("--skip-bad", action="store_true", help=help)
    help = only_if(every, "drop bad records, and list each")
    group.add_argument("--list-bad", action="store_true", help=help)
    help = only_if(every or "encoding" in usual, "such as cp1252 (default: UTF-8)")
    group.add_argument("--encoding", metavar="NAME", help=help)
    for name, option in OPTIONS.items():
        how: dict[str, Any] = {"metavar": "NAME"}
        if name in SWITCHES:
            how = {"action": argparse.BooleanOptionalAction}
        elif name in SEVERAL:
            how["action"] = "append"
        elif isinstance(option["kind"], tuple):
            how = {"type": str.lower, "choices": option["kind"]}
        group.add_argument(
            flag_of(name), help=only_if(every or name in usual, option["help"]), **how
        )


def read_trees(
    paths: Sequence[str],
    args: argparse.Namespace,
    like: Reading | None = None,
    *,
    vectors: bool = False,
) -> Any:
    """The trees in the files. `like` is how any training trees were read, which no flag changes."""
    skips = args.skip_bad or args.list_bad
    given = {name: getattr(args, name) for name in OPTIONS}
    for name in SEVERAL:
        columns = [column for each in given[name] or () for column in re.split(",(?! )", each)]
        given[name] = columns if len(columns) > 1 else next(iter(columns), None)
    strict = not getattr(args, "against", None)  # a flag may be meant for the other side's files
    n_jobs = getattr(args, "kernel__n_jobs", None)
    errors = "skip" if skips else "raise"
    try:
        trees = read_with(paths, given, like, args.encoding, errors, vectors, n_jobs, strict)
    except FormatError as error:
        if skips or with_flags(str(error)) != str(error):  # the message already names a better flag
            raise
        raise FormatError(f"{error} (--skip-bad leaves bad records out)") from None
    if not len(trees):
        raise ValueError(f"there are no trees in {', '.join(paths)}")
    return read_like(trees, like)
