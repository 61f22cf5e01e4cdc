"""Whether the targets are classes or quantities, and how a model of them is scored."""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.search.scoring import RANKINGS, Scorer, guess
from ktesn.trees import Forest

# The models' `scoring` for each metric.
SCORING = {"accuracy": None, "auc": "roc_auc", "r2": None, "map": "map", "mrr": "mrr"}
FEW_CLASSES, USUAL_CLASSES = 5, 20
LEAST_IN_A_CLASS, MOST_UNEVEN = 3, 5
SMOOTH = 0.5  # the correlation between how often a number and the next one occur


def _may_be_counts(targets: NDArray[Any]) -> bool:
    """Several whole numbers are surely classes only as codes, or with equally many trees each."""
    values, counts = np.unique(targets, return_counts=True)
    if len(values) <= FEW_CLASSES:
        return False
    if counts.mean() < LEAST_IN_A_CLASS:
        return True
    if values[0] not in (0, 1) or values[-1] - values[0] >= len(values):
        return counts.max() > counts.min()
    if counts.max() <= counts.min() * MOST_UNEVEN:
        return False
    # How often a count occurs rises and falls smoothly, whereas the next code is any other class.
    swing = counts - counts.mean()
    return len(values) > USUAL_CLASSES or swing[1:] @ swing[:-1] > SMOOTH * (swing @ swing)


def _flags_of_classes(args: argparse.Namespace) -> list[str]:
    flags = {"-C": args.C, "--multi-class": args.multi_class, "--class-weight": args.class_weight}
    flags[f"--metric {args.metric}"] = None if args.metric == "r2" else args.metric
    return [flag for flag, value in flags.items() if value is not None]


def _regresses(args: argparse.Namespace, targets: NDArray[Any]) -> bool:
    if args.regress is not None:
        return args.regress
    if args.metric == "r2" or targets.dtype.kind not in "iuf":
        return args.metric == "r2"
    if (targets != targets.round()).any():
        return True
    if not _flags_of_classes(args) and _may_be_counts(targets):
        raise ValueError(
            f"the targets are {len(np.unique(targets)):,} different whole numbers on "
            f"{len(targets):,} trees; pass --regress if they are quantities, or --no-regress if "
            "they are classes"
        )
    return False


def choose_task(args: argparse.Namespace, targets: NDArray[Any]) -> NDArray[Any]:
    """Sets `args.regress` and `args.metric`, and gives the targets as the model takes them."""
    args.regress = _regresses(args, targets)
    if args.regress:
        if targets.dtype.kind not in "biuf":
            raise ValueError(
                "the targets were read as names; if they are numbers, pass --target-type number"
            )
        if idle := _flags_of_classes(args):
            raise ValueError(f"{idle[0]} is for classes, and the targets are continuous")
        args.metric = "r2"
        return targets
    args.metric = args.metric or "accuracy"
    if args.metric == "r2":
        raise ValueError("--metric r2 is for quantities, and --no-regress says classes")
    if args.metric != "accuracy" and (count := len(np.unique(targets))) != 2:
        raise ValueError(f"--metric {args.metric} needs two classes, and there are {count}")
    fractions = targets.dtype.kind == "f" and (targets != targets.round()).any()
    return targets.astype(str) if fractions else targets  # scikit-learn refuses those as classes


def score(args: argparse.Namespace, model: Any, forest: Forest, rows: NDArray[Any]) -> float:
    """On these rows of the forest. R² is taken against the variance of all its trees."""
    scorer = Scorer(model, SCORING[args.metric], forest.targets, None, forest.group_ids)
    tested = forest[rows]
    return scorer(model, tested, tested.targets, None, tested.group_ids)


def constant_guess(args: argparse.Namespace, forest: Forest, splits: list[Any]) -> str:
    """The cross-validated score that takes no learning, without which a score says little."""
    y = np.asarray(forest.targets)
    classifies = not args.regress
    scores = [
        score(args, guess(y[train], None, classifies), forest, test) for train, test in splits
    ]
    what = f"always guessing {'the commonest class' if classifies else 'the mean'}"
    return f"{'a random order' if args.metric in RANKINGS else what} gives {np.mean(scores):.4f}"
