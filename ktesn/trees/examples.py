"""Examples that consist of several trees each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from hashlib import sha256
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ktesn.trees.arrays import batches
from ktesn.trees.forest import Forest
from ktesn.trees.sharing import share_numbers
from ktesn.trees.tree import Tree


class Examples:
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

    _as_forest: ClassVar[Callable[[Any], Forest]]  # formats/ sets it, since only it reads strings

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
        self._views = {name: forest._replace(**given) for name, forest in forests.items()}

    def _each(self, function: Callable[[Forest], Forest]) -> Examples:
        return Examples({name: function(forest) for name, forest in self._views.items()})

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
    def shape(self) -> tuple[int]:
        """`(len(examples),)`, by which scikit-learn counts and splits samples."""
        return (len(self),)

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
            if key not in self._views:
                raise ValueError(
                    f"these examples lack the view {key!r}; they have {[*self._views]}"
                )
            return self._views[key]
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

    def with_targets(self, targets: Any) -> Examples:
        """The same examples with a class or value for each."""
        return self._replace(targets=targets)

    def groups(self, *, ordered: bool = True) -> NDArray[np.int32]:
        """A number for each example, the same for those that are equal in every view."""
        return share_numbers(forest.groups(ordered=ordered) for forest in self._views.values())

    def _groups(self, reads: Collection[str], ordered: bool) -> NDArray[np.int32]:
        return share_numbers(forest._groups(reads, ordered) for forest in self._views.values())

    def _replace(self, **changes: Any) -> Examples:
        return self._each(lambda forest: forest._replace(**changes))

    def _only(self, columns: Collection[str]) -> Examples:
        return self._each(lambda forest: forest._only(columns))

    def _batches(self, n_nodes: int, n_trees: int | None = None) -> list[slice]:
        return batches(self.sizes, n_nodes, n_trees)

    def _digest(self, reads: Collection[str]) -> str:
        digests = [(name, forest._digest(reads)) for name, forest in self._views.items()]
        return sha256(repr(digests).encode()).hexdigest()


def _forest_of(name: Any, trees: Any) -> Forest:
    try:
        return trees if isinstance(trees, Forest) else Examples._as_forest(trees)
    except ValueError as error:
        raise type(error)(f"view {name!r}: {error}") from None


def views_of(trees: Forest | Examples) -> Mapping[Any, Forest]:
    """The forests by their views' names. A plain forest's is None."""
    return trees.views if isinstance(trees, Examples) else {None: trees}
