"""Expanding * and ? in the names of input files, which the shells of Windows leave to a program."""

import argparse
import errno
import glob
import os


def _matches(pattern: str) -> list[str]:
    if os.path.lexists(pattern) or not {"*", "?"} & set(pattern):
        return [pattern]
    # On Windows, square brackets are ordinary letters of a name.
    if found := glob.glob(pattern.replace("[", "[[]")):
        return sorted(found)
    raise FileNotFoundError(errno.ENOENT, "no file matches this pattern", pattern)


def expand_wildcards(args: argparse.Namespace) -> None:
    for name in "files", "against", "base":
        if patterns := getattr(args, name, None):
            setattr(args, name, [path for pattern in patterns for path in _matches(pattern)])
