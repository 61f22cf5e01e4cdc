"""Compute the Gram matrix of the trees in the files, or between them and the training trees."""

import argparse
import logging
from functools import partial
from pathlib import Path

from ktesn._utils.files import NO_ROOM
from ktesn._utils.flags import as_flags
from ktesn._utils.workers import Workers
from ktesn.cli import matrix_files
from ktesn.cli.kernel import (
    Parameters,
    all_parameters,
    checked_parameters,
    make_kernel,
    matches_exactly,
)
from ktesn.cli.kernel_flags import add_kernel_flags, kernel_class
from ktesn.cli.outputs import output
from ktesn.cli.reading import add_reading_flags
from ktesn.cli.sides import add_sides, read_sides
from ktesn.kernels import TreeKernel
from ktesn.kernels.bands import Bands, Source
from ktesn.kernels.default import OF_GRADED_MATCHES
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
    add_kernel_flags(parser, for_matrix=True)
    add_reading_flags(parser)


def _source(args: argparse.Namespace, kernel: TreeKernel, bands: Bands, workers: Workers) -> Source:
    if args.scheduler is None:
        return partial(bands.compute, partial(kernel.matrix, workers=workers, dtype=bands.dtype))
    from ktesn.scale.cluster import cluster_pieces

    logging.getLogger("distributed.client").disabled = True  # it logs tracebacks of what we report
    return partial(cluster_pieces, args.scheduler, kernel, bands)


def _write_file(
    args: argparse.Namespace, suffix: str, kernel: TreeKernel, bands: Bands, workers: Workers
) -> None:
    with output(args.output, matrix_files.kind_of(suffix, bands.shape), args) as file:
        if args.scheduler is None:
            matrix = kernel.matrix(bands.rows, bands.columns, workers, dtype=bands.dtype)
        else:
            matrix = new_matrix(*bands.shape, dtype=bands.dtype)
            bands.fill(matrix, _source(args, kernel, bands, workers), workers)
        if suffix == ".npy":
            matrix_files.write_npy(file, matrix)
        elif suffix == ".csv":
            matrix_files.write_csv(file, workers.track(matrix, "row"))
        else:
            targets = matrix_files.libsvm_targets(bands.rows, bands.columns)
            lines = workers.track(matrix, "row")
            matrix_files.write_libsvm(file, lines, targets, len(bands.columns))


def _job(args: argparse.Namespace, given: Parameters) -> Parameters:
    """All the settings on which the matrix depends. A store resumes only with the same."""
    unused = {"n_jobs", "progress"}
    name = args.kernel
    if name == "default":
        # Leaving a flag out differs from giving any value, so the flags count as part of the name.
        unused.add("label_vectors")
        flags = as_flags({key: given[key] for key in sorted(given.keys() - unused)})
        name = f"{name} {flags}".strip()
        parameters = {"label_vectors": given.get("label_vectors")}
    else:
        kernel = kernel_class(name)(**all_parameters(args, given))
        if matches_exactly(kernel):
            unused |= {*OF_GRADED_MATCHES, "random_state"}
        parameters = {key: value for key, value in kernel.get_params().items() if key not in unused}
    vectors = {key: value for key, value in vars(args).items() if key.startswith("vector_")}
    return {"kernel": name, "pair": args.pair, "symmetric": args.symmetric} | vectors | parameters


def run(args: argparse.Namespace) -> None:
    suffix = Path(args.output).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"the output must end in one of {', '.join(SUFFIXES)}: {args.output}")
    rows, columns = read_sides(args)
    given = checked_parameters(args, columns)
    kernel, rows, columns = make_kernel(args, columns, given).read_sides(rows, columns)
    kernel.warn_about(columns)
    bands = Bands(rows, columns, dtype=check_dtype(kernel.dtype))

    with kernel.workers() as workers:
        if suffix == ".zarr":
            job, source = _job(args, given), _source(args, kernel, bands, workers)
            write_store(Path(args.output), bands, kernel.columns_read, job, source, workers)
            return
        try:
            _write_file(args, suffix, kernel, bands, workers)
        except OSError as error:
            if error.errno in NO_ROOM or isinstance(error, ConnectionAbortedError):
                error.strerror = f"{error.strerror}; {START_AGAIN}"
                error.filename = args.output
            raise
