"""Where a tree's nodes go, in inches, and drawing them there."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.extras import require
from ktesn.trees import Tree
from ktesn.trees.shape import parent_nodes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CHARACTER, LEVEL = 0.085, 0.6  # the width of a letter, and the height of a level
ROW, INDENT = 0.26, 0.22  # of an outline
MOST_LETTERS, MOST_ROWS, MOST_LEVELS = 40, 36, 14
LARGEST_FIGURE = 60
# Users' labels are never read as formulas.
AS_TEXT: dict[str, Any] = {"fontsize": 9, "parse_math": False, "usetex": False}


def shown(label: Any, most: int = MOST_LETTERS) -> str:
    """A label as printable text of at most so many letters."""
    text = "".join(c if c.isprintable() else " " for c in str(label)[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The given axes, or else those of a new figure of about this size in inches."""
    if ax is not None:
        return ax
    size = np.clip([width, height], 3, LARGEST_FIGURE)
    return require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[1]


def _important_nodes(parents: NDArray[Any], weights: NDArray[Any], n_rows: int) -> list[int]:
    """The root, the heaviest nodes, and as many of their ancestors as there is room for."""
    heaviest = np.argsort(-weights, kind="stable")[: n_rows * 2 // 3]
    level = heaviest[weights[heaviest] > 0]
    kept = dict.fromkeys([0, *level.tolist()])
    while len(level) and len(kept) < n_rows:
        level = parents[level[level > 0]]
        kept |= dict.fromkeys(level.tolist())
    if len(parents) <= n_rows or len(kept) == 1:
        kept |= dict.fromkeys(range(min(n_rows, len(parents))))
    return sorted(list(kept)[:n_rows])


class Layout:
    """A whole tree from the top down if it fits in `room`, or else a folded outline.

    An outline keeps at most `n_rows` nodes, by their `weights`. `nodes` are those that are drawn,
    `places` their middles, and `above` their drawn ancestors.
    """

    def __init__(
        self, tree: Tree, weights: NDArray[Any], room: float, n_rows: int = MOST_ROWS
    ) -> None:
        self.tree, self.parents = tree, parent_nodes(tree.degrees)
        self.outline = tree.size > room / CHARACTER
        if not self.outline:
            self._keep(list(range(tree.size)))
            self._top_down()
            self.outline = bool(self.width > room or self.height > LEVEL * MOST_LEVELS)
        if self.outline:
            self._keep(_important_nodes(self.parents, weights, n_rows))
            self._indented()

    def _keep(self, nodes: list[int]) -> None:
        """Take these nodes to be drawn, and fold each other one under its nearest of them."""
        self.nodes = nodes
        self.rows = {node: row for row, node in enumerate(nodes)}
        hosts: list[int] = []  # the row of each node, or of the ancestor that it is folded under
        for node, parent in enumerate(self.parents.tolist()):
            hosts.append(self.rows[node] if node in self.rows else hosts[parent])
        self.above = np.array([0, *(hosts[self.parents[node]] for node in nodes[1:])])
        self.folded = np.bincount(hosts) - 1
        labels = self.tree.labels
        self.texts = [shown(labels[node]) for node in nodes]
        self.widths = np.array([len(text) + 3 for text in self.texts]) * CHARACTER
        self.places = np.zeros((len(nodes), 2))

    def _top_down(self) -> None:
        """Put each node above its children. A subtree is as wide as its label or its children."""
        widths = self.widths.copy()
        below = np.zeros(len(self.nodes))  # the width of each node's children together
        used = np.zeros(len(self.nodes))  # and of those that are placed so far
        for node in reversed(self.nodes):
            widths[node] = max(widths[node], below[node])
            below[self.above[node]] += widths[node] if node else 0
        self.places[0, 0] = widths[0] / 2
        for node, parent in enumerate(self.above[1:], 1):
            offset = used[parent] + (widths[node] - below[parent]) / 2
            self.places[node] = self.places[parent] + (offset, -LEVEL)
            used[parent] += widths[node]
        self.width, self.height = widths[0], LEVEL - self.places[:, 1].min()

    def _indented(self) -> None:
        """Give each node a row, indented under its drawn ancestor."""
        self.places[0, 0] = INDENT / 2
        for row, above in enumerate(self.above[1:], 1):
            self.places[row] = self.places[above, 0] + INDENT, -ROW * row
        self.width = (self.places[:, 0] + self.widths).max() + 4 * CHARACTER
        self.height = LEVEL - self.places[-1, 1]

    def place(self, node: int) -> NDArray[np.float64]:
        return self.places[self.rows[node]]

    def line_start(self, node: int) -> NDArray[np.float64]:
        """Where a line to the right starts: at the node, or in an outline past its label."""
        if not self.outline:
            return self.place(node)
        label_width = 0.85 * self.widths[self.rows[node]] + 2 * CHARACTER
        return self.place(node) + np.array([label_width, 0])

    def draw(self, ax: Axes, colours: NDArray[Any]) -> None:
        """Draw the edges and the labels. `colours` has one for each node of the whole tree."""
        starts, ends = self.places[self.above], self.places
        if self.outline:
            starts = starts + np.array([INDENT / 4, 0])
        corners = np.column_stack([starts[:, 0], ends[:, 1]]) if self.outline else starts
        direct = np.array(self.nodes)[self.above] == self.parents[self.nodes]
        lines = require("matplotlib.collections", "plot").LineCollection(
            np.stack([starts, corners, ends], axis=1)[1:],
            colors="0.6",
            linewidths=1,
            linestyles=["-" if each else ":" for each in direct[1:]] or "-",
            zorder=1,
        )
        ax.add_collection(lines)
        for row, colour in enumerate(colours[self.nodes]):
            label = ax.text(
                self.places[row, 0],
                self.places[row, 1],
                self.texts[row],
                ha="left" if self.outline else "center",
                va="center",
                color="white" if np.dot(colour[:3], (0.3, 0.6, 0.1)) < 0.45 else "black",
                bbox={"boxstyle": "round", "facecolor": colour, "edgecolor": "0.6"},
                **AS_TEXT,
            )
            if self.folded[row]:
                ax.annotate(
                    f"+{self.folded[row]:,}",
                    (1, 0.5),
                    (6, 0),
                    xycoords=label,
                    textcoords="offset points",
                    va="center",
                    color="0.4",
                    **AS_TEXT,
                )
