"""Giving a type to the classes or values that a file spells as text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.trees.arrays import has_long_text

Target = str | tuple[str, ...]  # as it is written; or several numbers

MAX_TARGET_LENGTH = 1000
INTEGER = re.compile(r"[-+]?[0-9]+")
NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
# Also 1,234.5 or (0.25) or 7%, but not a code such as 1.2.3 or 1,2,3
NUMERAL = re.compile(
    rf"{NUMBER.pattern}|(?![0-9.]+$|\d+,\d\d?,\d\d?\b)"
    r"[-+−(]?[$€£]?\d[\d.,．\s']*+(?:[eE][-+]?\d+)?[%)$€£-]?"
)
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+")
CODE = re.compile(r"[-+]?0[0-9].*")
VERSION = re.compile(r"[0-9]+\.(0|[1-9][0-9]*)")
# "None", "-" and "Na" may be classes, and stand for a gap only among numbers or trees.
GAPS = {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "\\N"}
GAPS |= {"Infinity", "-Infinity"}
GAPS |= {"#N/A", "#DIV/0!", "#NUM!", "#REF!", "#VALUE!", "#NAME?", "#NULL!"}
MISSING = {gap.lower() for gap in GAPS} | {"-", "inf", "-inf", "none"}


def is_missing(text: str) -> bool:
    return text.strip() in GAPS


def texts_of(texts: Sequence[Any]) -> NDArray[Any]:
    return np.array(texts, object if has_long_text(list(set(texts))) else str)


def typed(texts: Sequence[Any], kind: str | None) -> NDArray[Any]:
    """Integers if all are integers, else floats if all are numbers, else the texts."""
    distinct = set(texts)
    if kind == "text" or no_numbers(distinct) or (kind is None and _are_codes(distinct)):
        return texts_of(texts)
    if all(map(INTEGER.fullmatch, distinct)) and all(abs(int(t)) < 2**63 for t in distinct):
        return np.array(list(map(int, texts)), np.int64)
    return np.array(list(map(float, texts)))


def no_numbers(texts: Iterable[str]) -> list[str]:
    return [text for text in set(texts) if not (NUMBER.fullmatch(text) and isfinite(float(text)))]


def _are_codes(distinct: set[str]) -> bool:
    """Whether as numbers they would lose something: 007, a long id, or 3.10 beside 3.1."""
    if any(map(CODE.fullmatch, distinct)):
        return True
    if all(map(INTEGER.fullmatch, distinct)):
        return any(abs(int(text)) >= 2**63 for text in distinct)
    return all(map(VERSION.fullmatch, distinct)) and len(set(map(float, distinct))) < len(distinct)


def are_quoted_values(counts: Counter[str]) -> bool:
    """Whether strings are too many different fractions to be classes."""
    are_many = 2 * len(counts) > max(counts.total(), 40)
    return are_many and not (no_numbers(counts) or all(map(INTEGER.fullmatch, counts)))


def strays_among_numbers(counts: Counter[str], words: list[str]) -> list[str]:
    """The words, if they would turn numbers into classes. One that is frequent may be a class."""
    n_words = sum(counts[word] for word in words)
    n_numbers = counts.total() - n_words
    is_rare = n_words <= max(1, counts.total() // 20)
    are_values = 2 * (len(counts) - len(words)) > n_numbers
    if not (0 < n_words < n_numbers and (is_rare or are_values)) or any(
        map(CODE.fullmatch, counts)
    ):
        return []
    return words


def plain_numbers(cells: Sequence[str], decimal_comma: bool) -> Sequence[str | None]:
    """A table's column, where it holds numbers, with 0,5 as 0.5 and with NA as the empty text.

    None stands for a number whose marks could mean two things, as in 1,234.
    """
    counts = Counter(map(str.strip, cells))
    counts = Counter({text: n for text, n in counts.items() if text.lower() not in MISSING})
    strays = strays_among_numbers(counts, [text for text in counts if not NUMERAL.fullmatch(text)])
    filled = counts.keys() - strays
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
    numbers |= {text: text for text in strays}
    return [numbers.get(cell.strip(), "") for cell in cells]
