"""Reading new trees as a model's training trees were read."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ktesn.io.errors import listing
from ktesn.io.examples import Examples
from ktesn.io.numerals import with_numbers_like
from ktesn.io.objects import forest_of
from ktesn.io.options import COLUMNS, Reading
from ktesn.trees import Dataset, Forest, Tree


def read_like(X: Any, reading: Reading | None) -> Any:
    """A dataset, read as `reading` says. Trees that were read otherwise are refused."""
    if reading is None or not reading.views:
        if reading is None and (views := _views_in(X, expected=False)):
            return X if isinstance(X, Examples) else Examples(views)
        if isinstance(X, Dataset):
            return X.in_forest(lambda forest: _forest_like(forest, reading))
        return _forest_like(X, reading)
    wanted, views = dict(reading.views), _views_in(X, expected=True)
    if isinstance(X, list) and not X:
        views = dict.fromkeys(wanted, X)
    if not views:
        raise ValueError(
            f"this needs examples with the views {listing(list(wanted))}, not a plain forest; "
            "pass ktesn.Examples or a DataFrame, or read with view=[...] or tree_column=[...]"
        )
    forests = {}
    for name, like in wanted.items():
        if name not in views:
            raise ValueError(
                f"these examples lack the view {name!r}; they have {listing([*views])}"
            )
        try:
            forests[name] = _forest_like(views[name], like)
        except ValueError as error:
            raise type(error)(f"view {name!r}: {error}") from None
    carried = ("targets", "names", "group_ids") if isinstance(X, Examples) else ()
    return Examples(forests, **{column: getattr(X, column) for column in carried})


def read_sides(X: Any, Y: Any, reading: Reading | None = None) -> tuple[Any, Any]:
    """The rows and the columns of a Gram matrix, read alike; one object if Y is None or X."""
    columns = read_like(X if Y is None else Y, reading)
    if Y is None or Y is X:
        return columns, columns
    rows = read_like(X, reading or columns.reading)
    return rows, columns or rows[:0]


def _views_in(X: Any, expected: bool) -> Mapping[str, Any]:
    """The trees of each view. Unless views are expected, a dictionary of strings is JSON."""

    def is_example(item: Any) -> bool:
        if not (isinstance(item, Mapping) and item):
            return False
        return expected or all(isinstance(trees, Tree | Forest) for trees in item.values())

    if isinstance(X, Examples):
        return X.views
    if hasattr(X, "columns") and (expected or len(X.columns) > 1):
        if len(set(map(str, X.columns))) < len(X.columns):
            raise ValueError(f"each view needs a name of its own, unlike {list(X.columns)}")
        return {str(name): X[name] for name in X.columns}
    if is_example(X):
        return {str(name): trees for name, trees in X.items()}
    if isinstance(X, list | tuple) and X and all(map(is_example, X)):
        shared = [name for name in X[0] if all(name in item for item in X)]
        return {str(name): [item[name] for item in X] for name in shared}
    return {}


def _forest_like(X: Any, reading: Reading | None) -> Forest:
    forest = forest_of(X, {}, reading)
    if reading is None or forest.reading is None or forest.reading is reading:
        return forest
    forest = with_numbers_like(forest, reading)
    if missed := reading.missed_by(forest.reading) | _keys_left_in(forest, reading):
        if "mask" in missed and reading.targets:
            missed["targets"] = reading.targets
        options = ", ".join(f"{name}={value!r}" for name, value in missed.items())
        raise ValueError(
            f"these trees were read otherwise than the training trees; read them with {options}"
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
    return {name: key for name in COLUMNS if (key := getattr(reading, name)) in keys}
