"""The interface that kernels and models ask of their input, whatever one example is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.declared import internal
from ktesn.trees.arrays import batches

if TYPE_CHECKING:
    from ktesn.trees.forest import Forest


class Dataset(ABC):
    """A sequence of examples: a tree each in a Forest, several in Examples, a node in Nodes."""

    __slots__ = ()

    if TYPE_CHECKING:  # a Forest has these as slots

        @property
        def targets(self) -> NDArray[Any] | None: ...
        @property
        def names(self) -> NDArray[Any] | None: ...
        @property
        def group_ids(self) -> NDArray[Any] | None: ...
        @property
        def reading(self) -> Any: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, key: Any) -> Any:
        """A slice, a mask or a list of indices gives a dataset of the same kind."""

    @property
    @abstractmethod
    def sizes(self) -> NDArray[np.int64]:
        """The number of nodes in each example."""

    @property
    @abstractmethod
    @internal
    def forests(self) -> Mapping[Any, Forest]:
        """The forests with a tree for each example, by their views' names, or None if only one."""

    @abstractmethod
    @internal
    def replace(self, **columns: Any) -> Self:
        """The same examples with other columns, or another `reading`. None removes a column."""

    @abstractmethod
    @internal
    def keep_columns(self, columns: Collection[str]) -> Self:
        """The same examples with only these columns, besides their labels and shapes."""

    @abstractmethod
    @internal
    def equal_groups(self, columns: Collection[str], ordered: bool) -> NDArray[np.int32]:
        """A number for each example, shared by those with equal labels, shapes and `columns`."""

    @abstractmethod
    @internal
    def digest(self, columns: Collection[str]) -> str:
        """A fingerprint of the labels, the shapes and these columns."""

    @abstractmethod
    @internal
    def as_single_trees(self) -> Forest:
        """One tree for each example, in which to show it."""

    @abstractmethod
    @internal
    def require_forest(self) -> Forest:
        """Itself if it is a Forest. Otherwise the error says how to give it to a tree kernel."""

    @property
    @internal
    def n_ends(self) -> int:
        """How many nodes an example asks about: 1 or 2, or 0 if it asks about whole trees."""
        return 0

    @internal
    def whole_trees(self) -> tuple[Dataset, NDArray[Any]]:
        """The trees in which the examples lie, and which of them each example lies in."""
        return self, np.arange(len(self))

    @internal
    def own_nodes(self) -> slice | NDArray[Any]:
        """The nodes of `whole_trees` that the examples stand for."""
        return slice(None)

    @internal
    def in_forest(self, function: Callable[[Forest], Forest]) -> Dataset:
        """The same examples in what the function makes of their one forest. Nodes stay in place."""
        return function(self.require_forest())

    @internal
    def view(self, name: str) -> Dataset:
        """The trees of one view."""
        raise ValueError(
            "this kernel reads several trees for each example; give it Examples, or a "
            "DataFrame with a column for each view, not a plain forest"
        )

    @internal
    def keep_views(self, names: Collection[str]) -> Dataset:
        """The same examples without their other views, if they have views."""
        return self

    @internal
    def batches(self, n_nodes: int, n_examples: int | None = None) -> list[slice]:
        """Runs of examples with about `n_nodes` nodes each, and at most about `n_examples`."""
        return batches(self.sizes, n_nodes, n_examples)

    @internal
    def in_batch(self, batch: slice) -> Self:
        """The examples from the batch's start to its stop, without a copy if that is all."""
        return self if batch.stop - batch.start == len(self) else self[batch]

    @property
    def shape(self) -> tuple[int]:
        """Its length in a tuple, by which scikit-learn counts and splits samples."""
        return (len(self),)

    def with_targets(self, targets: Any) -> Self:
        """The same examples with a class or value for each."""
        return self.replace(targets=targets)
