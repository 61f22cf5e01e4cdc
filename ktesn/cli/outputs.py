"""Where a command writes: never over a file that it reads, nor over one of another kind."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ktesn._utils.files import Kind, replacing
from ktesn.io.files import files_of


def _inputs(args: argparse.Namespace) -> Iterator[os.stat_result]:
    given = vars(args)
    paths = [*args.files, *(given.get("against") or ()), *(given.get("base") or ())]
    paths += filter(None, map(given.get, ("model", "label_vectors")))
    for path in paths:
        for file in files_of(path, args.format, by_folder=False):
            if file.is_passed_over:
                continue
            with suppress(OSError):  # reading it will say what is wrong
                yield os.stat(sys.stdin.fileno() if path == "-" else file.name)


@contextmanager
def output(path: str | None, kind: Kind, args: argparse.Namespace) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears only when complete. `args` names the inputs."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        return
    if os.path.isfile(path):
        there = os.stat(path)
        if any(os.path.samestat(there, read) for read in _inputs(args)):
            raise ValueError(f"{path} is an input, and would be overwritten")
    with replacing(path, kind) as file:
        yield file
