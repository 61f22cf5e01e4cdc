"""Examples that consist of several trees each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from hashlib import sha256
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.declared import internal
from ktesn.io.objects import as_forest
from ktesn.io.options import Reading
from ktesn.trees import Dataset, Forest, Tree, concatenate
from ktesn.trees.distinct import joint_numbering


class Examples(Dataset):
    """Named forests of one length, such as questions and their answers, or two parses of each.

    It is indexed and split like a Forest, and an integer gives a dict of Trees. A name gives that
    view's Forest. ``kernel.on(name)`` reads one view, and `PairKernel` two.

    Parameters
    ----------
    views : mapping of str to Forest or sequence of trees, or a DataFrame
        The i-th tree of each belongs to example i.
    targets, names, group_ids : array, optional
        As for a Forest. By default they are those of the first view that has them.

    Attributes
    ----------
    views : mapping of str to Forest
    """

    def __init__(
        self, views: Any, *, targets: Any = None, names: Any = None, group_ids: Any = None
    ) -> None:
        views = views.views if isinstance(views, Examples) else views
        if not hasattr(views, "items") or not len(views.keys()):
            raise ValueError(
                'Examples needs named forests, such as {"question": ..., "answer": ...}'
            )
        given = {"targets": targets, "names": names, "group_ids": group_ids}
        given = {column: values for column, values in given.items() if values is not None}
        forests = {str(name): _forest_of(name, trees) for name, trees in views.items()}
        if len(forests) < len(views.keys()):
            raise ValueError(f"each view needs a name of its own, unlike {list(views.keys())}")
        if len({len(forest) for forest in forests.values()}) > 1:
            lengths = ", ".join(f"{name!r} has {len(forest):,}" for name, forest in forests.items())
            raise ValueError(f"all views must have the same number of trees, but {lengths}")
        self._views = {name: forest.replace(**given) for name, forest in forests.items()}

    def _each(self, function: Callable[[Forest], Forest]) -> Self:
        return type(self)({name: function(forest) for name, forest in self._views.items()})

    def _column(self, name: str) -> Any:
        found = (getattr(forest, name) for forest in self._views.values())
        return next((values for values in found if values is not None), None)

    @property
    def views(self) -> Mapping[str, Forest]:
        """Each view's trees, by its name."""
        return MappingProxyType(self._views)

    @property
    def targets(self) -> NDArray[Any] | None:
        """Each example's class or value."""
        return self._column("targets")

    @property
    def names(self) -> NDArray[Any] | None:
        """Each example's name."""
        return self._column("names")

    @property
    def group_ids(self) -> NDArray[Any] | None:
        """Each example's group of related ones, such as its question."""
        return self._column("group_ids")

    @property
    def reading(self) -> Reading:
        """How the trees were read: what all views agree on, and the reading of each."""
        views = tuple((name, forest.reading) for name, forest in self._views.items())
        known = [reading for _, reading in views if reading]
        return replace(reduce(Reading.joined, known or [Reading()]), views=views)

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of nodes in all the trees of each example."""
        return np.sum([forest.sizes for forest in self._views.values()], axis=0)

    def __len__(self) -> int:
        return len(next(iter(self._views.values())))

    def __iter__(self) -> Iterator[dict[str, Tree]]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.view(key)
        parts = {name: forest[key] for name, forest in self._views.items()}
        return parts if isinstance(next(iter(parts.values())), Tree) else Examples(parts)

    def __add__(self, other: Examples) -> Examples:
        if not isinstance(other, Examples):
            return NotImplemented
        return Examples({name: self[name] + other[name] for name in self._views | other._views})

    def __eq__(self, other: object) -> bool:
        return self._views == other._views if isinstance(other, Examples) else NotImplemented

    def __repr__(self) -> str:
        return f"<Examples: {len(self):,} with the views {', '.join(self._views)}>"

    def groups(self, *, ordered: bool = True) -> NDArray[np.int32]:
        """A number for each example, the same for those that are equal in every view."""
        return joint_numbering(forest.groups(ordered=ordered) for forest in self._views.values())

    @property
    @internal
    def forests(self) -> Mapping[Any, Forest]:
        return self.views

    @internal
    def view(self, name: str) -> Forest:
        if name not in self._views:
            raise ValueError(f"these examples lack the view {name!r}; they have {[*self._views]}")
        return self._views[name]

    @internal
    def keep_views(self, names: Collection[str]) -> Self:
        return type(self)({name: trees for name, trees in self._views.items() if name in names})

    @internal
    def require_forest(self) -> Forest:
        raise ValueError(
            f"expected one forest, but these examples have the views {[*self._views]}; take one "
            f"as examples[name], or say which the kernel reads, as in "
            f"kernel.on({next(iter(self._views))!r})"
        )

    @internal
    def equal_groups(self, columns: Collection[str], ordered: bool) -> NDArray[np.int32]:
        forests = self._views.values()
        return joint_numbering(forest.equal_groups(columns, ordered) for forest in forests)

    @internal
    def replace(self, **columns: Any) -> Self:
        return self._each(lambda forest: forest.replace(**columns))

    @internal
    def keep_columns(self, columns: Collection[str]) -> Self:
        return self._each(lambda forest: forest.keep_columns(columns))

    @internal
    def digest(self, columns: Collection[str]) -> str:
        digests = [(name, forest.digest(columns)) for name, forest in self._views.items()]
        return sha256(repr(digests).encode()).hexdigest()

    @internal
    def as_single_trees(self) -> Forest:
        """A root for each example, and under it each view's name above that view's tree."""
        zeros = np.zeros(len(self), np.int32)
        parts = [Forest(["example"], zeros, zeros)]
        for name, forest in self._views.items():
            parts.append(Forest([name], zeros, zeros))
            parts.append(forest.keep_columns({"measurements"}).replace(reading=None))
        # Put each example's parts side by side, and then link them through their roots' degrees.
        order = np.arange(len(parts) * len(self)).reshape(len(parts), -1).T
        joined = concatenate(parts)[order.ravel()]
        degrees, roots = joined.degrees.copy(), joined.offsets[:-1].reshape(order.shape)
        degrees[roots[:, 0]] = len(self._views)
        degrees[roots[:, 1::2]] = 1
        return Forest(
            joined.symbols,
            joined.labels,
            degrees,
            measurements=joined.measurements,
            targets=self.targets,
            names=self.names,
        )


def _forest_of(name: Any, trees: Any) -> Forest:
    try:
        return as_forest(trees)
    except ValueError as error:
        raise type(error)(f"view {name!r}: {error}") from None
