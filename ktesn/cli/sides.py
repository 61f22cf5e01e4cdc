"""The two sides of a comparison: the files, and those after --against."""

import argparse

from ktesn.cli.kernel import vector_options
from ktesn.cli.reading import read_trees
from ktesn.trees import Forest


def add_sides(parser: argparse.ArgumentParser, files: str, against: str) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help=files)
    parser.add_argument("--against", action="extend", nargs="+", metavar="FILE", help=against)


def read_sides(args: argparse.Namespace) -> tuple[Forest, Forest]:
    """The first is read as the second was. Without --against they are one object."""
    vectors = bool(vector_options(args))
    known = read_trees(args.against or args.files, args, vectors=vectors)
    if not args.against:
        return known, known
    return read_trees(args.files, args, known.reading, vectors=vectors), known
