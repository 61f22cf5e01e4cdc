"""Describe files of trees."""

import argparse

from ktesn.cli.reading import add_reading_flags, read_trees


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    forest = read_trees(args.files, args)
    print(f"trees: {len(forest):,}\nnodes: {len(forest.labels):,}")
