"""How alike two residues are, or two bonds."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_number

Similarity = Callable[[str, str], float]
SUGAR = re.compile(r"[A-Z][a-z]{2}")


@lru_cache(4096)
def _sugar(residue: str) -> str:
    found = SUGAR.search(residue)
    return found[0] if found else residue


def residues_alike(first: str, second: str) -> float:
    """1 if equal, and 1/2 for two forms of one sugar, such as Glc, GlcNAc and D-GlcA."""
    return ((first == second) + (_sugar(first) == _sugar(second))) / 2


def bonds_alike(first: str, second: str) -> float:
    """1/2 for an equal anomer, the `b1` of `b1-4`, and 1/2 for an equal position."""
    one, other = first.partition("-"), second.partition("-")
    return ((one[0] == other[0]) + (one[2] == other[2])) / 2


def _look_up(table: dict[tuple[str, str], float], first: str, second: str) -> float:
    return table.get((first, second), table.get((second, first), float(first == second)))


def _call(name: str, function: Similarity, first: str, second: str) -> float:
    return check_number(f"{name} of {first!r} and {second!r}", function(first, second), 0, 1)


def check_similarity(name: str, given: Any, default: Similarity) -> Similarity:
    if given is None:
        return default
    if callable(given):
        return partial(_call, name, given)
    if not isinstance(given, Mapping):
        raise ValueError(f"{name} must be a mapping, a function or None, not {given!r}")
    table = {}
    for pair, value in given.items():
        if not isinstance(pair, tuple) or [isinstance(part, str) for part in pair] != [True] * 2:
            raise ValueError(f"the keys of {name} must be pairs of strings, not {pair!r}")
        table[pair] = check_number(f"{name} of {pair!r}", value, 0, 1)
    return partial(_look_up, table)


def tabulate(similarity: Similarity, rows: list[str], columns: list[str]) -> NDArray[np.float64]:
    """Each row against each column. An empty name, as for no bond, is like itself alone."""
    down, across = (
        {name: place for place, name in enumerate(dict.fromkeys(side))} for side in (rows, columns)
    )
    table = np.empty((len(down), len(across)))
    for i, first in enumerate(down):
        table[i] = [
            similarity(first, other) if first and other else first == other for other in across
        ]
    return table[np.ix_([down[name] for name in rows], [across[name] for name in columns])]
