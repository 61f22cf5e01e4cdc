"""What readers raise."""


class FormatError(ValueError):
    """A file, string or object that does not spell a tree.

    The message gives the place, as `file:line`, and then the cause.
    """


def excerpt(text: str) -> str:
    """The start of a user's text, quoted, for a one-line message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")
