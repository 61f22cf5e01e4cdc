"""Find copied code, or trees of which one holds much of another, as a page or as CSV.

A score shows likeness, and proves no intent. Files that cannot be read are listed and left out.
"""

import argparse
import sys

from ktesn._utils.files import starting
from ktesn.cli.outputs import output
from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.cli.text import write_csv
from ktesn.copying import copies
from ktesn.copying.page import page
from ktesn.copying.pipeline import MIN_SCORE_WITH_NAMES, MIN_SCORE_WITHOUT, MIN_SIZE
from ktesn.report import REPORT

PAIRS = starting("a table of copies", rb"first,second,score\n")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="the submissions")
    parser.add_argument(
        "--base",
        action="extend",
        nargs="+",
        metavar="FILE",
        help="the starter code, which counts for nothing",
    )
    parser.add_argument(
        "--by",
        choices=("tree", "folder"),
        default="tree",
        help="what one submission is: a tree (the default), or all files in one subfolder",
    )
    parser.add_argument(
        "--min-score",
        type=float,
        help=f"leave out pairs that score less; default {MIN_SCORE_WITH_NAMES}, or "
        f"{MIN_SCORE_WITHOUT} where the trees hold no names, as Python's do not",
    )
    parser.add_argument(
        "--min-size",
        type=int,
        default=MIN_SIZE,
        metavar="NODES",
        help=f"leave out smaller submissions; default {MIN_SIZE}",
    )
    parser.add_argument(
        "-o",
        "--output",
        default="-",
        metavar="OUT",
        help="a page, .html, or a row for each pair, .csv; by default CSV on standard output",
    )
    parser.add_argument(
        "--n-jobs", type=int, dest="kernel__n_jobs", metavar="N", help="by default all CPUs"
    )
    add_reading_flags(parser, ("encoding", "unit"))
    parser.set_defaults(list_bad=True)  # one student's broken file must not stop the rest


def run(args: argparse.Namespace) -> None:
    as_page = args.output.lower().endswith((".html", ".htm"))
    if not (as_page or args.output == "-" or args.output.lower().endswith(".csv")):
        raise ValueError(f"the output must end in .html or .csv: {args.output}")
    with output(args.output, REPORT if as_page else PAIRS, args) as file:
        trees = read_trees(args.files, args)
        base = read_trees(args.base, args, trees.reading) if args.base else None
        options = {"by": args.by, "min_size": args.min_size, "n_jobs": args.kernel__n_jobs}
        found = copies(trees, base, args.min_score, **options)
        if as_page:
            file.write(page(found, "Copies").encode())
        else:
            rows = zip(*found.names[found.pairs].T, found.scores.round(4).tolist(), strict=True)
            write_csv(file, ["first", "second", "score"], rows)
    print(found.summary(), file=sys.stderr)
