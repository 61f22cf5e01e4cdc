"""Turning paths, folders and open files into the files to read."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

from ktesn.io.languages import CODE_FORMATS
from ktesn.io.partitions import Partition, parquet_dataset
from ktesn.io.source import FORMAT_OF_SUFFIX, SUFFIXES, load, suffix_of

# What people and systems leave in a folder beside the data.
CLUTTER = re.compile(
    r"\..*|.*~|.*\.zarr(\.partial)?|__pycache__|__MACOSX|Thumbs\.db|desktop\.ini"
    r"|~\$.*|_(common_)?metadata|_SUCCESS|_temporary|_(committed|started)_\d+"
    r"|(README|LICEN[CS]E)(\.md|\.rst|\.txt)?",
    re.IGNORECASE,
)
# Source code and saved pages come with files of other kinds.
PICKED_BY_SUFFIX = ("html", *CODE_FORMATS)
LEAST_CODE = 0.1  # of the files in a folder of code


class File(NamedTuple):
    name: str
    load: Callable[[], bytes | str]
    folder: str | None = None  # its class, where folders are the targets
    size: int | None = None  # in bytes, if any process can read it
    partition: Partition | None = None
    is_passed_over: bool = False


class Text:
    """A string as an open file, without the copy that io.StringIO makes."""

    name = "<string>"

    def __init__(self, text: str) -> None:
        self.text = text

    def read(self, size: int | None = None) -> str:
        return self.text[:size]


def files_of(
    paths: Any, format: str | None, by_folder: bool, expects_code: bool = False
) -> Iterator[File]:
    """The files to read. Those that a folder of code holds besides are marked as passed over."""
    single = isinstance(paths, str | bytes | os.PathLike) or hasattr(paths, "read")
    for path in paths if isinstance(paths, Iterable) and not single else [paths]:
        if isinstance(path, str | bytes | os.PathLike) and path != "-":
            yield from _files_at(os.fsdecode(path), format, by_folder, expects_code)
        elif not (isinstance(path, str) or hasattr(path, "read")):
            raise ValueError(f"expected a path or an open file, not a {type(path).__name__}")
        elif by_folder:
            raise ValueError(
                "strings, standard input and open files have no folder to take a target from"
            )
        elif path == "-":
            yield File("<stdin>", partial(load, sys.stdin.buffer))
        else:
            yield File(str(getattr(path, "name", "<file>")), partial(load, path))


def _size(path: str) -> int | None:
    """A pipe can be read only once, and a name such as /dev/stdin differs between processes."""
    with suppress(OSError, ValueError):
        if S_ISREG((about := os.stat(path)).st_mode) and not path.startswith(("/dev/", "/proc/")):
            return about.st_size
    return None


def _files_at(path: str, format: str | None, by_folder: bool, expects_code: bool) -> list[File]:
    if not os.path.isdir(path):
        folder = _own_folder(path) if by_folder else None
        return [File(path, partial(load, path), folder, _size(path))]
    names = sorted(_below(path), key=lambda name: name.split(os.sep))
    if format in PICKED_BY_SUFFIX:
        names = [name for name in names if suffix_of(name) in SUFFIXES[format]]
    others = _beside_code(path, names, expects_code) if format is None else set()
    names = [name for name in names if name not in others]
    partitions = parquet_dataset(path, names)
    names = list(partitions or names)
    if not names:
        raise ValueError(f"the folder {path} holds no {format + ' ' if format else ''}files")
    classes = _classes(path, names) if by_folder else {}
    return [
        File(name, partial(load, name), classes.get(name), _size(name), partitions.get(name))
        for name in names
    ] + [File(name, partial(load, name), is_passed_over=True) for name in sorted(others)]


def _beside_code(folder: str, files: list[str], expects_code: bool) -> set[str]:
    """The other files, if this is a folder of code, and not one of data with a script beside it.

    That is so if code outnumbers data, or lies in most subfolders, as in those of students.
    """
    formats = {file: FORMAT_OF_SUFFIX.get(suffix_of(file)) for file in files}
    code = {file for file in files if formats[file] in CODE_FORMATS}
    if not code:
        return set()
    n_data = sum(format is not None for format in formats.values()) - len(code)
    entries = {file: Path(file).relative_to(folder).parts[0] for file in files}
    n_entries, n_with_code = len({*entries.values()}), len({entries[file] for file in code})
    outnumbers_data = len(code) >= max(n_data, LEAST_CODE * len(files))
    is_in_most = n_with_code > max(1, n_entries / 2)
    return set(files) - code if expects_code or outnumbers_data or is_in_most else set()


def _classes(folder: str, files: list[str]) -> dict[str, str]:
    steps = {file: Path(file).relative_to(folder).parts for file in files}
    loose = [file for file in files if len(steps[file]) == 1]
    if 0 < len(loose) < len(files):
        raise ValueError(f"{loose[0]} lies in no subfolder, and so has no class")
    return {file: _own_folder(file) if loose else steps[file][0] for file in files}


def _own_folder(file: str) -> str:
    return Path(os.path.abspath(file)).parent.name


def _below(top: str) -> Iterator[str]:
    """Links are followed, unless they lead back to a folder that they are in."""
    pending = [(top, frozenset([os.path.realpath(top)]))]
    while pending:
        folder, outer = pending.pop()
        for entry in list(os.scandir(folder)):
            if CLUTTER.fullmatch(entry.name):
                continue
            if entry.is_dir():
                if (real := os.path.realpath(entry.path)) not in outer:
                    pending.append((entry.path, outer | {real}))
            elif entry.is_file() or not os.path.exists(entry.path):  # a broken link is an error
                yield entry.path
