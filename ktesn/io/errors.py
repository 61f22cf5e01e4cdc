"""What readers raise, and what they warn of."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Self

MOST_SHOWN = 5
# What differs between two errors of one cause: numbers, and quoted texts but for single marks.
PARTICULARS = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+(?:,\d{3})*)""")


class FormatError(ValueError):
    """A file, string or object that does not spell a tree.

    The message gives the place, as `file:line`, and then the cause.
    """


class SkippedRecords(UserWarning):
    """Bad records were left out. `records` has the place and cause of each."""

    records: list[str]

    @classmethod
    def of(cls, skipped: Sequence[tuple[str, str]]) -> Self:
        """From places and causes. Many are summed up by cause."""
        records = [place + cause for place, cause in skipped]
        lines = records
        if len(records) > 2 * MOST_SHOWN:
            counts = Counter(PARTICULARS.sub(_blank, cause) for _, cause in skipped)
            lines = [f"{n:,} times: {cause}" for cause, n in counts.most_common(MOST_SHOWN)]
            if others := len(records) - sum(n for _, n in counts.most_common(MOST_SHOWN)):
                lines.append(f"{others:,} for other causes")
            lines.append("the first follow, and this warning's .records has all:")
            lines += records[:MOST_SHOWN]
        heading = f"skipped {len(records):,} bad record{'s' * (len(records) > 1)}:"
        warning = cls("\n  ".join([heading, *lines]))
        warning.records = records
        return warning


def _blank(particular: re.Match[str]) -> str:
    is_mark = len(particular[0]) == 3 and not particular[0][1].isalnum()
    return particular[0] if is_mark else "..."


def excerpt(text: str) -> str:
    """The start of a user's text, quoted, for a one-line message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def too_long(what: str, text: str, limit: int) -> FormatError:
    return FormatError(f"the {what} {excerpt(text)} passes the limit of {limit:,} characters")


def listing(choices: Sequence[str]) -> str:
    """What a user may choose among, for a one-line message."""
    return ", ".join(map(excerpt, choices[:20])) + (", ..." if len(choices) > 20 else "")
