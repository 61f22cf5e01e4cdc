"""What readers raise."""

from collections.abc import Sequence


class FormatError(ValueError):
    """A file, string or object that does not spell a tree.

    The message gives the place, as `file:line`, and then the cause.
    """


def excerpt(text: str) -> str:
    """The start of a user's text, quoted, for a one-line message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def too_long(what: str, text: str, limit: int) -> FormatError:
    return FormatError(f"the {what} {excerpt(text)} passes the limit of {limit:,} characters")


def listing(choices: Sequence[str]) -> str:
    """What a user may choose among, for a one-line message."""
    return ", ".join(map(excerpt, choices[:20])) + (", ..." if len(choices) > 20 else "")
