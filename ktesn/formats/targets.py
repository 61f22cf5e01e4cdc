"""Giving a type to the classes or values that a file spells as text."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.trees.arrays import has_long_text

MAX_TARGET_LENGTH = 1000
INTEGER = re.compile(r"[-+]?[0-9]+")
NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
# Also 1,234.5 or (0.25) or 7%, but not a code such as 1.2.3 or 1,2,3
NUMERAL = re.compile(
    rf"{NUMBER.pattern}|(?![0-9.]+$|\d+,\d\d?,\d\d?\b)"
    r"[-+−(]?[$€£]?\d[\d.,．\s']*+(?:[eE][-+]?\d+)?[%)$€£-]?"
)
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+")
MISSING = {"", "?", "-", "na", "n/a", "nan", "inf", "-inf", "null", "none"}
MISSING |= {"#n/a", "#div/0!", "#num!", "#ref!", "#value!"}


def typed(texts: Sequence[str]) -> NDArray[Any]:
    """Integers if all are integers, else floats if all are numbers, else the texts."""
    distinct = set(texts)
    if all(map(INTEGER.fullmatch, distinct)):
        integers = {text: int(text) for text in distinct}
        # +1 and 1 are one class, but 01 and 1 are two codes.
        merged = len(set(integers.values())) < len({text.lstrip("+") for text in distinct})
        if not merged and all(abs(value) < 2**63 for value in integers.values()):
            return np.array([integers[text] for text in texts], np.int64)
    elif all(map(NUMBER.fullmatch, distinct)):
        reals = np.array([float(text) for text in texts])
        if np.isfinite(reals).all():
            return reals
    return np.array(texts, object if has_long_text(list(distinct)) else str)


def stray_among_numbers(texts: Sequence[str]) -> int | None:
    """Where at least half look like numbers, the place of one that keeps them all strings."""
    counts = Counter(texts)
    words = [text for text in counts if not NUMERAL.fullmatch(text)]
    if 2 * sum(counts[word] for word in words) > len(texts):
        return None
    strays = words or [text for text in counts if not NUMBER.fullmatch(text)]
    return texts.index(strays[0]) if strays else None


def plain_numbers(cells: Sequence[str], decimal_comma: bool) -> Sequence[str | None]:
    """A table's column, where it holds numbers, with 0,5 as 0.5 and with NA as the empty text.

    None stands for a number whose marks could mean two things, as in 1,234.
    """
    filled = {cell.strip() for cell in cells if cell.strip().lower() not in MISSING}
    if not (filled and all(map(NUMERAL.fullmatch, filled))):
        return cells
    commas = [cell for cell in filled if "," in cell]
    has_points = any("." in cell for cell in filled)
    decimal_comma |= not (has_points or all(map(THOUSANDS.fullmatch, commas)))
    point = "," if commas and decimal_comma else "."

    def plain(cell: str) -> str | None:
        number = cell.replace("−", "-").replace(point, ".")
        return number if NUMBER.fullmatch(number) and (point == "." or "." not in cell) else None

    numbers = {cell: plain(cell) for cell in filled}
    if None in numbers.values() and not (commas or has_points):
        return cells  # 5% and 10% may be classes
    return [numbers.get(cell.strip(), "") for cell in cells]
