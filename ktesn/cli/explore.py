"""Find the clusters, copies and outliers among trees, as a page or as a table."""

import argparse
import os
import sys
from typing import BinaryIO

import numpy as np

from ktesn._utils.extras import require
from ktesn._utils.files import starting
from ktesn.cli.kernel import checked_parameters, is_plain_default, kernel_argument, seed_of
from ktesn.cli.kernel_flags import add_kernel_flags, given_parameters, wants_vectors
from ktesn.cli.outputs import output
from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.cli.text import names_of, write_csv
from ktesn.exploration import Exploration, explore
from ktesn.exploration.page import page
from ktesn.report import REPORT

HEADER = "name,cluster,typical,x,y,outlier,copies,nearest,similarity"
TABLE = starting("a table from `explore`", HEADER.encode() + rb"(,target)?\n")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument(
        "-o",
        "--output",
        default="report.html",
        metavar="OUT",
        help="a page, .html, or a row for each tree, .csv or - for stdout; default report.html",
    )
    parser.add_argument(
        "--n-clusters", type=int, metavar="N", help="by default chosen from the data"
    )
    add_kernel_flags(parser)
    add_reading_flags(parser)


def _write_table(file: BinaryIO, found: Exploration) -> None:
    forest, names = found.trees, names_of(found.trees)
    copies = np.full(len(forest), "", object)
    for number, rows in enumerate(found.copies):
        copies[rows] = number
    typical = np.isin(np.arange(len(forest)), found.typical).astype(int)
    nearest = np.array(names, object)[found.nearest.indices]
    columns = [found.clusters, typical, *found.map.T, found.outliers, copies, nearest]
    columns.append(found.nearest.scores)
    header = HEADER.split(",")
    if forest.targets is not None:
        columns.append(forest.targets)
        header.append("target")
    write_csv(file, header, zip(names, *(column.tolist() for column in columns), strict=True))


def run(args: argparse.Namespace) -> None:
    as_page = args.output.lower().endswith((".html", ".htm"))
    if as_page:
        require("plotly", "plot")
    elif args.output != "-" and not args.output.lower().endswith(".csv"):
        raise ValueError(f"the output must end in .html or .csv: {args.output}")
    if given_parameters(args).get("normalize") is False:
        raise ValueError("--no-normalize has no effect, since explore always normalises")
    with output(args.output, REPORT if as_page else TABLE, args) as file:
        trees = read_trees(args.files, args, vectors=wants_vectors(args) or is_plain_default(args))
        kernel = kernel_argument(args, trees, checked_parameters(args, trees))
        found = explore(trees, args.n_clusters, kernel=kernel, random_state=seed_of(args))
        if as_page:
            names = (os.path.basename(os.path.abspath(path)) for path in args.files)
            file.write(page(found, ", ".join(names)).encode())
        else:
            _write_table(file, found)
    print(found.summary(), file=sys.stderr)
