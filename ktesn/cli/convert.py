"""Write the trees in the files in another format, so that they read back equal."""

import argparse
import gzip
from pathlib import Path
from typing import Any

from ktesn._utils.files import Kind
from ktesn.cli.outputs import output
from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.cli.text import printable
from ktesn.io import read
from ktesn.io.source import FORMAT_OF_SUFFIX, load, suffix_of
from ktesn.io.writing import WRITERS, written
from ktesn.trees import Dataset

DROPPABLE = ("measurements", "targets", "vectors")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="by default standard output; .gz compresses"
    )
    parser.add_argument(
        "--to",
        type=str.lower,
        choices=WRITERS,
        help="by default what OUT's extension names, or else bracket",
    )
    for what in DROPPABLE:
        parser.add_argument(f"--drop-{what}", action="store_true", help=f"leave the {what} out")
    parser.add_argument(
        "--classes", metavar="A,B", help="svmlight-tk: all the classes, in the order to number them"
    )
    add_reading_flags(parser)


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _kind(format: str, trees: Dataset) -> Kind:
    """The files that may be replaced: those that this command would write back byte for byte.

    A file that a user wrote hardly ever is one.
    """
    views = [name for name in trees.forests if name is not None]
    options: dict[str, Any] = {}
    if format == "svmlight-tk":
        options["view"] = range(len(views)) or None
    elif "views" in WRITERS[format].keeps:
        options["tree_column"] = views or None
        options["group_column"] = None if trees.group_ids is None else "group"

    def recognises(path: Path) -> bool:
        try:
            there = read(path, format, **options)
            return _encoded(written(there, format)) == load(str(path))
        except ValueError:
            return False

    return Kind(f"trees that convert wrote as {format}", recognises)


def run(args: argparse.Namespace) -> None:
    path = args.output or "-"
    format = args.to or FORMAT_OF_SUFFIX.get(suffix_of(path), "bracket")
    if format not in WRITERS:
        raise ValueError(f"cannot write {format}, only {', '.join(WRITERS)}")
    if args.classes and format != "svmlight-tk":
        raise ValueError("--classes applies only to svmlight-tk")
    trees = read_trees(args.files, args, vectors=not args.drop_vectors)
    drop = [what for what in DROPPABLE if getattr(args, f"drop_{what}")]
    options = {"classes": args.classes.split(",")} if args.classes else {}
    text = written(trees, format, drop, **options)
    with output(path, _kind(format, trees), args) as file:
        if file.isatty():
            text = printable(text.replace("\r\n", "\n"), keep="\t\n")
        content = _encoded(text)
        file.write(gzip.compress(content, 6, mtime=0) if path.lower().endswith(".gz") else content)
