"""Writing users' text to a terminal or a spreadsheet so that it stays text."""

import ast
import csv
import io
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from ktesn._utils.flags import as_flags, flag_of
from ktesn.io.options import OPTIONS
from ktesn.io.table import defused
from ktesn.trees import Dataset

# What can steer a terminal or reorder its text, and lone surrogates, which are no text.
CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
LAYOUT_MARKS = "\u2028\u2029\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
# A user's text in quotes, which must stay as it is; or an option of reading, with any value.
OPTION = re.compile(
    rf"(?<!\w){QUOTED}|(?<![^\s(])({'|'.join([*OPTIONS, 'encoding'])})="
    rf"(?:(True|False|\d+|{QUOTED}|\((?:(?:{QUOTED}|\d+),? ?)+\))|\[\.\.\.\])?(?![^\s,;:)])"
)


def with_flags(message: str) -> str:
    """A message of the library, with the command's flags in place of the options of reading."""

    def translate(match: re.Match[str]) -> str:
        name, written = match.groups()
        if name is None:
            return match[0]
        if written is None:
            return flag_of(name)
        value = ast.literal_eval(written)
        if isinstance(value, bool):
            return as_flags({name: value})
        text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        return f"{flag_of(name)} {shlex.quote(text)}"

    message = message.replace("this warning's .records", "--list-bad")
    return OPTION.sub(translate, message)


def printable(text: Any, keep: str = "") -> str:
    """With control characters spelled out, but for those to keep."""
    return CONTROL.sub(lambda c: c[0] if c[0] in keep else ascii(c[0])[1:-1], str(text))


def shortened(text: Any, width: int) -> str:
    full = str(text)
    return printable(full if len(full) <= width else full[: width - 3] + "...")


def names_of(trees: Dataset) -> list[str]:
    return list(map(str, range(len(trees)) if trees.names is None else trees.names))


def _cell(value: Any, keep: str) -> Any:
    return defused(printable(value, keep)) if isinstance(value, str) else value


def write_csv(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    keep = "\t\n" if file.isatty() else "\t\n" + LAYOUT_MARKS  # right-to-left names hold them
    text = io.TextIOWrapper(file, "utf-8", newline="")
    try:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(header)
        writer.writerows((_cell(value, keep) for value in row) for row in rows)
    finally:
        text.detach()
