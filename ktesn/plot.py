"""Pictures of matches, node scores, motifs and Gram matrices. They need the extra ``plot``.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ktesn._utils.checks import check_integer
from ktesn._utils.extras import require
from ktesn.kernels.explain import Match, one_tree
from ktesn.trees import Tree

__all__ = ["gram", "matches", "node_scores", "top_subtrees"]

_MAX_NODES = 2000
_MAX_LABEL = 24
_MAX_PIXELS = 1500
_FONT_SIZE = 9
_CHARACTER, _LEVEL = 0.085, 0.6  # inches
_LARGEST_FIGURE = 60


class _Layout:
    """Where a tree's nodes go, in inches. A subtree is as wide as its label or its children."""

    def __init__(self, tree: Any) -> None:
        self.tree: Tree = one_tree(tree)[0]
        size = self.tree.size
        if size > _MAX_NODES:
            raise ValueError(
                f"at most {_MAX_NODES:,} nodes are drawn, not {size:,}; draw a subtree"
            )
        self.texts = [_shown(label) for label in self.tree.labels]
        self.parents = np.zeros(size, int)
        awaiting: list[int] = []
        for node, degree in enumerate(self.tree.degrees.tolist()):
            self.parents[node] = awaiting.pop() if awaiting else 0
            awaiting += [node] * degree

        widths, below = (
            np.array([len(text) + 3 for text in self.texts]) * _CHARACTER,
            np.zeros(size),
        )
        for node in range(size - 1, -1, -1):
            widths[node] = max(widths[node], below[node])
            below[self.parents[node]] += widths[node] if node else 0
        self.places = np.zeros((size, 2))
        self.places[0, 0] = widths[0] / 2
        used = np.zeros(size)
        for node, parent in enumerate(self.parents[1:], 1):
            offset = used[parent] + (widths[node] - below[parent]) / 2
            self.places[node] = self.places[parent] + (offset, -_LEVEL)
            used[parent] += widths[node]
        self.width, self.height = widths[0], _LEVEL - self.places[:, 1].min()

    def draw(self, ax: Any, colours: Sequence[Any]) -> None:
        edges = np.stack([self.places, self.places[self.parents]], axis=1)[1:]
        lines = require("matplotlib.collections", "plot").LineCollection
        ax.add_collection(lines(edges, colors="0.6", linewidths=1, zorder=1))
        for (x, y), text, colour in zip(self.places, self.texts, colours, strict=True):
            ax.text(
                x,
                y,
                text,
                ha="center",
                va="center",
                fontsize=_FONT_SIZE,
                color="white" if np.dot(colour[:3], (0.3, 0.6, 0.1)) < 0.45 else "black",
                bbox={"boxstyle": "round", "facecolor": colour, "edgecolor": "0.6"},
                parse_math=False,
                usetex=False,
            )


def _shown(label: Any) -> str:
    text = "".join(c if c.isprintable() else " " for c in str(label)[: _MAX_LABEL + 1])
    return text if len(text) <= _MAX_LABEL else text[: _MAX_LABEL - 1] + "…"


def _axes(ax: Any, width: float, height: float) -> Any:
    if ax is not None:
        return ax
    size = np.clip([width, height], 3, _LARGEST_FIGURE)
    return require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[1]


def _canvas(ax: Any, width: float, height: float) -> Any:
    ax = _axes(ax, width + 1.2, height + 0.5)
    ax.set(xlim=(0, width), ylim=(_LEVEL / 2 - height, _LEVEL / 2))
    ax.set_axis_off()
    return ax


def matches(a: Any, b: Any, pairs: Sequence[Match], *, limit: int = 30, ax: Any = None) -> Any:
    """Draw two trees and join their matching nodes, the heavier with stronger lines.

    Parameters
    ----------
    a, b : tree
    pairs : list
        What ``kernel.explain(a, b)`` returned.
    limit : int, default=30
        Draw only this many of the heaviest pairs.
    ax : matplotlib Axes, optional
    """
    left, right = _Layout(a), _Layout(b)
    if any(p.node_a >= left.tree.size or p.node_b >= right.tree.size for p in pairs):
        raise ValueError("the pairs do not belong to these two trees")
    right.places[:, 0] += left.width + 0.4
    ax = _canvas(ax, left.width + right.width + 0.4, max(left.height, right.height) + 0.3)
    palette = require("matplotlib", "plot").colormaps["tab10"]
    shown = sorted(pairs, key=lambda pair: -pair.weight)[:limit]
    fills = [np.ones((layout.tree.size, 3)) for layout in (left, right)]
    hues = {node: palette(n % 10) for n, node in enumerate(dict.fromkeys(p.node_a for p in shown))}
    for pair in reversed(shown):
        strength, hue = pair.weight / (shown[0].weight or 1), hues[pair.node_a]
        fills[0][pair.node_a] = fills[1][pair.node_b] = 0.65 + 0.35 * np.array(hue[:3])
        style = {"arrowstyle": "-", "connectionstyle": "arc3,rad=-0.15", "color": hue}
        ax.annotate(
            "",
            left.places[pair.node_a],
            right.places[pair.node_b],
            arrowprops=style | {"linewidth": 0.5 + 2 * strength, "alpha": 0.25 + 0.5 * strength},
            zorder=2,
        )
    left.draw(ax, list(fills[0]))
    right.draw(ax, list(fills[1]))
    return ax


def node_scores(tree: Any, scores: ArrayLike, *, ax: Any = None) -> Any:
    """Draw a tree with nodes of positive score in red, and of negative score in blue.

    Parameters
    ----------
    tree : tree
    scores : array of shape (nodes,)
        In preorder, such as ``model.node_scores(tree)`` or one of its columns.
    ax : matplotlib Axes, optional
    """
    layout, values = _Layout(tree), np.asarray(scores, np.float64)
    if values.shape != (layout.tree.size,):
        raise ValueError(
            f"expected a score for each of {layout.tree.size} nodes, not the shape {values.shape}; "
            "with several machines, pass one column"
        )
    ax = _canvas(ax, layout.width, layout.height)
    colours = require("matplotlib.cm", "plot").ScalarMappable(cmap="RdBu_r")
    reach = np.abs(values).max() or 1
    colours.set_clim(-reach, reach)
    layout.draw(ax, list(colours.to_rgba(values)))
    ax.figure.colorbar(colours, ax=ax, label="share of the decision", shrink=0.8, pad=0.02)
    return ax


def top_subtrees(ranking: Mapping[Any, Sequence[Any]], *, limit: int = 5, ax: Any = None) -> Any:
    """Draw the subtrees that speak for each class, a row a class, the stronger in deeper red.

    Parameters
    ----------
    ranking : dict
        What ``model.top_subtrees(forest)`` returned, or some of its classes.
    limit : int, default=5
        Draw only this many subtrees of each class.
    ax : matplotlib Axes, optional
    """
    limit = check_integer("limit", limit)
    rows = {name: list(motifs)[:limit] for name, motifs in ranking.items()}
    if (size := sum(tree.size for row in rows.values() for tree, _ in row)) > _MAX_NODES:
        raise ValueError(
            f"at most {_MAX_NODES:,} nodes are drawn, not {size:,}; draw fewer classes"
        )
    margin = (max((len(_shown(name)) for name in rows), default=0) + 4) * _CHARACTER
    placed, captions, width, height = [], [], margin, 0.0
    for name, row in rows.items():
        captions.append((0.0, -height, _shown(name), {"fontweight": "bold"}))
        left, layouts = margin, [_Layout(tree) for tree, _ in row]
        for layout, (_, score) in zip(layouts, row, strict=True):
            room = max(layout.width, 9 * _CHARACTER)
            layout.places += left + (room - layout.width) / 2, -height - _LEVEL / 2
            captions.append((left + room / 2, -height, f"{score:.2g}", {"ha": "center"}))
            placed.append((layout, score / (row[0][1] or 1)))
            left += room + 0.3
        width = max(width, left)
        height += max((layout.height for layout in layouts), default=0) + _LEVEL / 2 + 0.1
    ax = _canvas(ax, width, height + _LEVEL / 2)
    reds = require("matplotlib", "plot").colormaps["Reds"]
    for layout, strength in placed:
        layout.draw(ax, [reds(0.05 + 0.4 * strength)] * layout.tree.size)
    for x, y, text, style in captions:
        ax.text(
            x, y, text, va="center", fontsize=_FONT_SIZE, parse_math=False, usetex=False, **style
        )
    return ax


def gram(matrix: ArrayLike, classes: ArrayLike, *, ax: Any = None) -> Any:
    """Draw a Gram matrix with its rows and columns ordered by class.

    Parameters
    ----------
    matrix : array of shape (n, n)
        Above 1,500 trees, an even sample of them is shown.
    classes : array of shape (n,)
    ax : matplotlib Axes, optional
    """
    values, labels = np.asarray(matrix), np.asarray(classes)
    if labels.ndim != 1 or values.shape != labels.shape * 2 or not labels.size:
        raise ValueError(
            f"a matrix of the shape {values.shape} does not fit {labels.shape} classes"
        )
    order: NDArray[np.int64] = np.argsort(labels, kind="stable")[:: -(-len(labels) // _MAX_PIXELS)]
    names, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    ax = _axes(ax, 7, 6)
    ax.figure.colorbar(ax.imshow(values[np.ix_(order, order)]), ax=ax, label="kernel")
    for start in starts[1:]:
        ax.axhline(start - 0.5, color="white", linewidth=0.5)
        ax.axvline(start - 0.5, color="white", linewidth=0.5)
    middles, texts = starts + (counts - 1) / 2, [_shown(name) for name in names]
    ax.set_xticks(middles, texts, rotation=90, parse_math=False, usetex=False)
    ax.set_yticks(middles, texts, parse_math=False, usetex=False)
    return ax
