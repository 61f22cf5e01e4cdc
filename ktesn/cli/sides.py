"""The two sides of a comparison: the files, and those after --against."""

import argparse

from ktesn.cli.kernel_flags import wants_vectors
from ktesn.cli.reading import read_trees
from ktesn.trees import Dataset


def add_sides(parser: argparse.ArgumentParser, files: str, against: str) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help=files)
    parser.add_argument("--against", action="extend", nargs="+", metavar="FILE", help=against)


def read_sides(args: argparse.Namespace) -> tuple[Dataset, Dataset]:
    """The trees of the files, and those after --against. Without it, they are one object."""
    vectors = wants_vectors(args)
    known = read_trees(args.against or args.files, args, vectors=vectors)
    if not args.against:
        return known, known
    return read_trees(args.files, args, known.reading, vectors=vectors), known
