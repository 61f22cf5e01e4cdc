"""Reading new trees as a model's training trees were read."""

from typing import Any

import numpy as np

from ktesn.formats.objects import forest_of
from ktesn.formats.options import Reading, flag
from ktesn.trees import Forest


def reading_of(trees: Forest) -> Reading | None:
    """What a model that is fitted on these trees must remember."""
    return trees.reading


def read_like(X: Any, reading: Reading | None) -> Forest:
    """As `as_forest`, with the options of `reading`. Trees read otherwise are a ValueError."""
    forest = forest_of(X, {}, reading)
    if reading is None or forest.reading is None or forest.reading is reading:
        return forest
    if missed := reading.missed_by(forest.reading) | _keys_left_in(forest, reading):
        if missed.get("mask", "none") != "none":
            missed["targets"] = "root"
        options = ", ".join(f"{name}={value!r}" for name, value in missed.items())
        flags = " ".join(flag(name, value) for name, value in missed.items())
        raise ValueError(
            "these trees were read otherwise than the training trees; "
            f"read them with {options} ({flags})"
        )
    return forest


def _keys_left_in(forest: Forest, reading: Reading) -> dict[str, Any]:
    """The options whose keys, hidden in training, are part of these JSON documents' trees."""
    keys = reading.hidden.intersection(forest.symbols) - forest.reading.hidden
    if not keys or reading.explicit is not False or forest.reading.explicit is not False:
        return {}
    # The nodes still awaited fall to a new low after each child of a root.
    awaited = np.cumsum(forest.degrees - 1) - (forest.degrees - 1)
    at_roots = set()
    for start, end in zip(forest.offsets[:-1] + 1, forest.offsets[1:], strict=True):
        firsts = np.unique(np.minimum.accumulate(awaited[start:end]), return_index=True)[1]
        at_roots.update(forest.labels[start + firsts].tolist())
    keys &= {forest.symbols[code] for code in at_roots}
    columns = {name: value for name, value in reading.options().items() if "_column" in name}
    return {name: value for name, value in columns.items() if str(value) in keys}
