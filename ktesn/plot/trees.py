"""Pictures of trees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ktesn._utils.checks import check_integer
from ktesn._utils.extras import require
from ktesn.io import read_like
from ktesn.kernels.matches import one_example
from ktesn.plot.layout import AS_TEXT, CHARACTER, LEVEL, Layout, axes, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ktesn.kernels.matches import Match, ViewMatch
    from ktesn.kernels.top_subtrees import SubtreeScore, ViewSubtreeScore
    from ktesn.trees import Tree

ROOM = 13  # inches for the trees of a picture, side by side
SUBTREE_ROWS, MOST_SUBTREES = 8, 250


def _one_tree(tree: Any) -> Tree:
    return one_example(tree).require_forest()[0]


def _canvas(ax: Axes | None, width: float, height: float, margin: float = 0.3) -> Axes:
    """Axes without a frame, whose coordinates are those of a `Layout`."""
    ax = axes(ax, width + margin, height + 0.5)
    ax.set(xlim=(0, width), ylim=(LEVEL / 2 - height, LEVEL / 2))
    ax.set_axis_off()
    return ax


def matches(
    a: Any, b: Any, pairs: Sequence[Match | ViewMatch], *, limit: int = 30, ax: Axes | None = None
) -> Axes:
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
    trees = _one_tree(a), _one_tree(b)
    if any(p.node_a >= trees[0].size or p.node_b >= trees[1].size for p in pairs):
        raise ValueError("the pairs do not belong to these two trees")
    heaviest = sorted(pairs, key=lambda pair: -pair.weight)[: check_integer("limit", limit, 0)]
    ranks = [np.zeros(tree.size) for tree in trees]
    for rank, pair in enumerate(reversed(heaviest), 1):
        ranks[0][pair.node_a] = ranks[1][pair.node_b] = rank
    left = Layout(trees[0], ranks[0], ROOM / 2)
    right = Layout(trees[1], ranks[1], ROOM / 2)
    gap = 1.2 if left.outline or right.outline else 0.4
    right.places[:, 0] += left.width + gap
    ax = _canvas(ax, left.width + gap + right.width, max(left.height, right.height) + 0.3)

    drawn = [p for p in heaviest if p.node_a in left.rows and p.node_b in right.rows]
    palette = require("matplotlib", "plot").colormaps["tab10"]
    fills = [np.ones((tree.size, 3)) for tree in trees]
    hues = {node: palette(n % 10) for n, node in enumerate(dict.fromkeys(p.node_a for p in drawn))}
    for pair in reversed(drawn):
        strength, hue = pair.weight / (drawn[0].weight or 1), hues[pair.node_a]
        fills[0][pair.node_a] = fills[1][pair.node_b] = 0.65 + 0.35 * np.array(hue[:3])
        bend = 0 if left.outline else -0.15
        style = {"arrowstyle": "-", "connectionstyle": f"arc3,rad={bend}", "color": hue}
        ax.annotate(
            "",
            tuple(left.line_start(pair.node_a)),
            tuple(right.place(pair.node_b)),
            arrowprops=style | {"linewidth": 0.5 + 2 * strength, "alpha": 0.25 + 0.5 * strength},
            zorder=2,
        )
    left.draw(ax, fills[0])
    right.draw(ax, fills[1])
    return ax


def node_scores(tree: Any, scores: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw a tree with nodes of positive score in red, and of negative score in blue.

    Parameters
    ----------
    tree : tree, or Nodes that lie in one tree
    scores : array of shape (nodes,)
        In preorder, such as ``model.node_scores(tree)`` or one of its columns. For several
        `Nodes`, a prediction for each instead. Classes that are no numbers get a colour each.
    ax : matplotlib Axes, optional
    """
    examples, given = read_like(tree, None), np.asarray(scores)
    tree = _one_tree(examples.whole_trees()[0])
    are_predictions = examples.n_ends == 1 and given.shape == examples.shape
    nodes = examples.own_nodes() if are_predictions else np.arange(tree.size)
    if given.shape != nodes.shape:
        raise ValueError(
            f"expected a score for each of {tree.size} nodes, not the shape {given.shape}; "
            "with several machines, pass one column"
        )
    if are_predictions and given.dtype.kind not in "iuf":
        return _node_classes(tree, nodes, given, ax)
    values = np.zeros(tree.size)
    values[nodes] = given
    layout = Layout(tree, np.abs(values), ROOM)
    ax = _canvas(ax, layout.width, layout.height, margin=1.4)
    colours = require("matplotlib.cm", "plot").ScalarMappable(cmap="RdBu_r")
    largest = np.abs(values).max() or 1
    colours.set_clim(-largest, largest)
    layout.draw(ax, colours.to_rgba(values))
    shrink = min(0.8, 3 / layout.height)
    label = "prediction" if are_predictions else "share of the decision"
    ax.figure.colorbar(colours, ax=ax, label=label, shrink=shrink, pad=0.02)
    return ax


def _node_classes(tree: Tree, nodes: Any, predicted: Any, ax: Axes | None) -> Axes:
    classes, codes = np.unique(predicted, return_inverse=True)
    palette = require("matplotlib", "plot").colormaps["Set3"]
    fills, importance = np.ones((tree.size, 4)), np.zeros(tree.size)
    fills[nodes], importance[nodes] = palette(codes % palette.N), 1
    layout = Layout(tree, importance, ROOM)
    ax = _canvas(ax, layout.width, layout.height, margin=1.4)
    layout.draw(ax, fills)
    patch = require("matplotlib.patches", "plot").Patch
    handles = [patch(color=palette(code % palette.N)) for code in range(len(classes))]
    legend = ax.legend(handles, map(shown, classes), loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set(**AS_TEXT)
    return ax


def top_subtrees(
    ranking: Mapping[Any, Sequence[SubtreeScore | ViewSubtreeScore]],
    *,
    limit: int = 5,
    ax: Axes | None = None,
) -> Axes:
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
    rows = {name: list(subtrees)[:limit] for name, subtrees in ranking.items()}
    if (count := sum(map(len, rows.values()))) > MOST_SUBTREES:
        raise ValueError(f"at most {MOST_SUBTREES} are drawn, not {count:,}; draw fewer classes")
    margin = (max((len(shown(name)) for name in rows), default=0) + 4) * CHARACTER
    placed: list[tuple[Layout, float]] = []  # each with its score over the best of its row
    captions: list[tuple[float, float, str, dict[str, Any]]] = []
    width, height = margin, 0.0
    for name, row in rows.items():
        captions.append((0.0, -height, shown(name), {"fontweight": "bold"}))
        left = margin
        layouts = [
            Layout(each.subtree, np.zeros(each.subtree.size), ROOM / 3, SUBTREE_ROWS)
            for each in row
        ]
        for layout, scored in zip(layouts, row, strict=True):
            room = max(layout.width, 9 * CHARACTER)
            layout.places += left + (room - layout.width) / 2, -height - LEVEL / 2
            captions.append((left + room / 2, -height, f"{scored.score:.2g}", {"ha": "center"}))
            placed.append((layout, scored.score / (row[0].score or 1)))
            left += room + 0.3
        width = max(width, left)
        height += max((layout.height for layout in layouts), default=0) + LEVEL / 2 + 0.1
    ax = _canvas(ax, width, height + LEVEL / 2)
    reds = require("matplotlib", "plot").colormaps["Reds"]
    for layout, strength in placed:
        layout.draw(ax, reds(np.full(layout.tree.size, 0.05 + 0.4 * strength)))
    for x, y, text, style in captions:
        ax.text(x, y, text, va="center", **AS_TEXT, **style)
    return ax
