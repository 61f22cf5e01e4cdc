"""A tree as the text that a page shows, and where in it some of its nodes stand."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.copying.patterns import named
from ktesn.report import shown
from ktesn.trees import Forest
from ktesn.trees.shape import parent_nodes

MOST_CHARACTERS = 500_000
MOST_INDENTS = 30


def _outline(tree: Forest) -> tuple[str, NDArray[Any]]:
    """A line for each node, indented by its depth, and where each label stands."""
    tree, lines = named(tree), []
    depths: list[int] = []
    for parent, label in zip(parent_nodes(tree.degrees).tolist(), tree.labels, strict=True):
        depths.append(0 if parent < 0 else min(depths[parent] + 1, MOST_INDENTS))
        lines.append("  " * depths[-1] + (shown(tree.symbols[label]) or " "))
    lengths = np.array([len(line) for line in lines])
    ends = np.cumsum(lengths + 1) - 1
    return "\n".join(lines), np.column_stack([ends - lengths + 2 * np.array(depths), ends])


class Listing:
    """The lines of its source that a tree spans, or else its outline. `tree` is a forest of one."""

    def __init__(self, tree: Forest) -> None:
        if tree.spans is not None and tree.sources is not None and tree.spans.any():
            source, spans = tree.sources[0], tree.spans
        else:
            source, spans = _outline(tree)
        # Some nodes have no text, and a syntax tree's order is not always that of the text.
        with_text = np.flatnonzero(spans[:, 0] < spans[:, 1])
        self._nodes = with_text[np.argsort(spans[with_text, 0], kind="stable")]
        start = source.rfind("\n", 0, spans[with_text, 0].min(initial=len(source))) + 1
        end = spans[:, 1].max()
        self._starts, self._ends = (spans[self._nodes] - start).T
        self.text: str = source[start : min(end, start + MOST_CHARACTERS)]
        self.first_line: int = source.count("\n", 0, start) + 1
        self.is_cut = bool(end > start + MOST_CHARACTERS)

    def stretches(self, values: NDArray[Any]) -> list[list[int]]:
        """The start, end and value of each stretch of the text whose nodes have one value.

        A node that reaches into the next stretch, as a block may, counts only up to there.
        """
        values = values[self._nodes]
        if not len(values):
            return []
        firsts = np.flatnonzero(np.diff(values, prepend=values[0] - 1))
        starts = self._starts[firsts]
        limits = np.append(starts[1:], self._ends.max())
        fits = self._ends <= np.repeat(limits, np.diff(firsts, append=len(values)))
        ends = np.maximum.reduceat(np.where(fits, self._ends, 0), firsts)
        ends = np.minimum(np.where(ends > starts, ends, limits), len(self.text))
        return np.column_stack([starts, ends, values[firsts]])[starts < ends].tolist()
