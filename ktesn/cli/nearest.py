"""List each tree's most similar trees, as CSV of the query, the rank, the match and its score."""

import argparse

import numpy as np

from ktesn._utils.files import starting
from ktesn.approx.neighbours import nearest
from ktesn.cli.kernel import checked_parameters, kernel_argument
from ktesn.cli.kernel_flags import add_kernel_flags
from ktesn.cli.outputs import output
from ktesn.cli.reading import add_reading_flags
from ktesn.cli.sides import add_sides, read_sides
from ktesn.cli.text import names_of, write_csv

MATCHES = starting("a table of matches", rb"query,rank,match,score\n")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sides(parser, "the queries", "where to search; by default among the other queries")
    parser.add_argument("-k", type=int, default=10, help="matches a query; default 10")
    parser.add_argument("--min-score", type=float, help="leave out matches that score less")
    parser.add_argument("-o", "--output", metavar="CSV", help="by default standard output")
    add_kernel_flags(parser)
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    with output(args.output, MATCHES, args) as file:
        queries, trees = read_sides(args)
        others = None if trees is queries else trees
        kernel = kernel_argument(args, trees, checked_parameters(args, trees))
        indices, scores = nearest(queries, others, args.k, args.min_score, kernel)
        asked, found = names_of(queries), names_of(trees)
        rows = (
            (asked[query], int(rank) + 1, found[indices[query, rank]], float(scores[query, rank]))
            for query, rank in np.argwhere(indices >= 0)
        )
        write_csv(file, ["query", "rank", "match", "score"], rows)
