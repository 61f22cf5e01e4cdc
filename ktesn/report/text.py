"""Users' text and numbers as a page shows them."""

import re
from os.path import commonprefix
from typing import Any

MOST_LETTERS = 200
UNSHOWABLE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def shown(value: Any) -> str:
    """A value as text of a bounded length, with its control characters spelt out."""
    text = UNSHOWABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))
    return text if len(text) <= MOST_LETTERS else f"{text[:40]}…{text[41 - MOST_LETTERS :]}"


def without_shared_folder(names: list[str]) -> list[str]:
    """The names without the folder that all share, which is long and may be private."""
    folder = re.sub(r"[^/\\]*\Z", "", commonprefix(names)[:1000])  # noqa: RUF071
    return [name.removeprefix(folder) for name in names]


def counted(count: int, noun: str) -> str:
    """A number with its noun, such as "1 tree" or "2,000 trees"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
