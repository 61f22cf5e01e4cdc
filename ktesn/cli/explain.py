"""Show the subtrees that speak most for and against each tree's predicted class.

The margin is that of the predicted class over its closest rival. For a regressor, the subtrees
that add most to the prediction are shown.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from ktesn._utils.checks import check_integer
from ktesn._utils.files import Kind
from ktesn.cli.outputs import output
from ktesn.cli.predict import add_model_and_files, model_and_trees
from ktesn.cli.text import names_of, printable, shortened
from ktesn.estimators.base import Explanation
from ktesn.trees import Dataset, Tree
from ktesn.trees.brackets import escape
from ktesn.trees.measurements import number_text

SIGNATURE = "ktesn explain"
SIGNED_AS = {"png": "Software", "svg": "Creator", "pdf": "Creator"}
PICTURE = Kind("a picture from `explain`", lambda path: _is_signed(path.read_bytes()))


def _is_signed(picture: bytes) -> bool:
    return picture.startswith((b"\x89PNG", b"<?xml", b"%PDF")) and SIGNATURE.encode() in picture


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_files(parser)
    parser.add_argument(
        "--tree", metavar="NAME", help="only the tree of this name or number, from 1"
    )
    parser.add_argument("--top", type=int, default=5, help="subtrees to list a tree; default 5")
    parser.add_argument(
        "--plot", metavar="PICTURE", help="draw the one tree, as .png, .svg or .pdf"
    )


def _chosen(names: list[str], wanted: str | None) -> list[int]:
    if wanted is None:
        return list(range(len(names)))
    if wanted in names:
        return [index for index, name in enumerate(names) if name == wanted]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return [int(wanted) - 1]
    raise ValueError(f"none of the {len(names):,} trees has the name or number {wanted!r}")


def _nodes(example: Dataset) -> list[tuple[str | None, Tree, int]]:
    """The view, the tree and the place of each node, in the order of an explanation's scores."""
    trees = {view: forest[0] for view, forest in example.forests.items()}
    return [(view, tree, node) for view, tree in trees.items() for node in range(tree.size)]


def _spelled(view: str | None, tree: Tree, node: int) -> str:
    """The subtree at a node, after its view and before the node's measurements."""
    subtree = tree.subtree(node)
    found = subtree.measurements
    own = zip(found.columns[found.nodes == 0], found.numbers[found.nodes == 0], strict=True)
    numbers = ", ".join(f"{found.names[column]}={number_text(number)}" for column, number in own)
    text = shortened(str(subtree).replace(escape(" "), " ").replace(escape(""), ""), 100)
    where = "" if view is None else printable(f"{view}: ")
    return f"{where}{text}  {shortened(numbers, 100)}".rstrip()


def _report(name: str, example: Dataset, explanation: Explanation, top: int) -> None:
    winner, rival, scores, intercept = explanation
    claim = "predicted" if rival is None else f"{winner} over {rival} by"
    print(printable(f"{name}: {claim} {scores.sum() + intercept:.4f}"))
    order = np.argsort(-np.abs(scores), kind="stable")
    nodes = _nodes(example)
    for place in order[:top].tolist():
        print(f"  {scores[place]:+.4f}  {_spelled(*nodes[place])}")
    if len(order) > top:
        print(f"  {scores[order[top:]].sum():+.4f}  the other {len(order) - top:,} nodes")
    print(f"  {intercept:+.4f}  the intercept")


def _drawn(example: Dataset, explanation: Explanation) -> Any:
    from ktesn import plot

    winner, rival, scores, _ = explanation
    sizes = [forest.sizes[0] for view, forest in example.forests.items() if view is not None]
    if sizes:  # views are drawn under their names and a common root, which score nothing
        starts = np.cumsum([0, *sizes[:-1]])
        scores = np.insert(scores, [0, *starts], 0)
    axes = plot.node_scores(example.as_single_trees(), scores)
    title = "what raises the prediction (red)" if rival is None else f"{winner} (red) over {rival}"
    axes.set_title(printable(title), parse_math=False)
    return axes.figure


def run(args: argparse.Namespace) -> None:
    top = check_integer("--top", args.top, least=0)
    model, trees = model_and_trees(args)
    if not hasattr(model, "kernel_"):
        raise ValueError(f"{args.model} holds a {type(model).__name__}, which cannot explain")
    names = names_of(trees)
    chosen = _chosen(names, args.tree)
    if args.plot and len(chosen) > 1:
        raise ValueError("--plot draws one tree; choose it with --tree")
    format = Path(args.plot or "").suffix[1:].lower() or "png"
    if format not in SIGNED_AS:
        raise ValueError(f"the picture must end in .png, .svg or .pdf: {args.plot}")
    explainer = getattr(model, "best_estimator_", model)
    for index in chosen:
        example = trees[index : index + 1]
        explanation = explainer.explanation(example)
        if args.plot:
            with output(args.plot, PICTURE, args) as file:
                signed = {SIGNED_AS[format]: SIGNATURE}
                _drawn(example, explanation).savefig(file, format=format, metadata=signed)
        _report(names[index], example, explanation, top)
