"""Compute the Gram matrix of the trees in the files, or between them and the training trees."""

import argparse
import logging
from functools import partial
from pathlib import Path
from typing import Any

from ktesn._utils.files import NO_ROOM
from ktesn._utils.workers import Workers
from ktesn.cli import matrix_files
from ktesn.cli.kernel import OF_GRADED_MATCHES, all_parameters, is_exact, make_engine
from ktesn.cli.kernel_flags import add_kernel_flags
from ktesn.cli.outputs import output
from ktesn.cli.reading import add_reading_flags
from ktesn.cli.sides import add_sides, read_sides
from ktesn.engine import Engine
from ktesn.kernels.bands import Bands, Source
from ktesn.pairsum import check_dtype, new_matrix
from ktesn.scale.store import write_store

SUFFIXES = (*matrix_files.KINDS, ".zarr")
START_AGAIN = "nothing was kept, so repeat the command; only a .zarr output resumes"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sides(parser, "the rows", "the columns, which are the training trees; by default the rows")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help=f"ends in {', '.join(SUFFIXES)}; Zarr takes bounded memory and resumes if stopped",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="compute on a running Dask cluster")
    add_kernel_flags(parser)
    add_reading_flags(parser)


def _source(args: argparse.Namespace, engine: Engine, bands: Bands, workers: Workers) -> Source:
    if args.scheduler is None:
        return partial(bands.compute, partial(engine.gram, workers=workers, dtype=bands.dtype))
    from ktesn.scale.cluster import cluster_pieces

    logging.getLogger("distributed.client").disabled = True  # it logs tracebacks of what we report
    return partial(cluster_pieces, args.scheduler, engine, bands, all_parameters(args)["n_jobs"])


def _write_file(
    args: argparse.Namespace, suffix: str, engine: Engine, bands: Bands, workers: Workers
) -> None:
    with output(args.output, matrix_files.KINDS[suffix], args) as file:
        if args.scheduler is None:
            matrix = engine.gram(bands.rows, bands.columns, workers, dtype=bands.dtype)
        else:
            matrix = new_matrix(*bands.shape, dtype=bands.dtype)
            bands.fill(matrix, _source(args, engine, bands, workers), workers)
        if suffix == ".npy":
            matrix_files.write_npy(file, matrix)
        elif suffix == ".csv":
            matrix_files.write_csv(file, workers.track(matrix, "row"))
        else:
            targets = matrix_files.libsvm_targets(bands.rows, bands.columns)
            lines = workers.track(matrix, "row")
            matrix_files.write_libsvm(file, lines, targets, len(bands.columns))


def _deciding(args: argparse.Namespace, parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters on which the matrix depends."""
    idle = ["n_jobs", "progress"]
    if is_exact(parameters):
        idle += [*OF_GRADED_MATCHES, "random_state"]
    vectors = {name: value for name, value in vars(args).items() if name.startswith("vector_")}
    return (
        {"kernel": args.kernel, "pair": args.pair, "symmetric": args.symmetric}
        | vectors
        | {k: v for k, v in parameters.items() if k not in idle}
    )


def run(args: argparse.Namespace) -> None:
    suffix = Path(args.output).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"the output must end in one of {', '.join(SUFFIXES)}: {args.output}")
    parameters = all_parameters(args)
    bands = Bands(*read_sides(args), dtype=check_dtype(parameters["dtype"]))
    engine = make_engine(args, bands.columns)

    with Workers(parameters["n_jobs"], parameters["progress"]) as workers:
        if suffix == ".zarr":
            source = _source(args, engine, bands, workers)
            job = _deciding(args, parameters)
            return write_store(Path(args.output), bands, engine.reads, job, source, workers)
        try:
            _write_file(args, suffix, engine, bands, workers)
        except OSError as error:
            if error.errno in NO_ROOM or isinstance(error, ConnectionAbortedError):
                error.strerror = f"{error.strerror}; {START_AGAIN}"
                error.filename = args.output
            raise
