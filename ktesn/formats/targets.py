"""Giving a type to the classes or values that a file spells as text."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_TARGET_LENGTH = 1000
INTEGER = re.compile(r"[-+]?[0-9]+")
NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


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
    return np.array(texts)
