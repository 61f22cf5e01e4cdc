"""Reading new trees as a model's training trees were read."""

from typing import Any

from ktesn.formats.objects import as_forest
from ktesn.formats.options import Reading
from ktesn.trees import Forest


def reading_of(trees: Forest) -> Reading | None:
    """What a model that is fitted on these trees must remember."""
    return trees.reading


def read_like(X: Any, reading: Reading | None) -> Forest:
    """As `as_forest`, with the options of `reading`. Trees read otherwise are a ValueError."""
    forest = as_forest(X)
    if reading and forest.reading and (missed := reading.missed_by(forest.reading)):
        raise ValueError(f"these trees were read otherwise; read them with {missed}")
    return forest
