"""Whether the targets are classes or quantities, and how a model of them is scored."""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.search.scoring import RANKINGS, Scorer, constant_model
from ktesn.trees import Dataset

# The models' `scoring` for each metric. Their own R² is the one that suits folds.
SCORING = {"accuracy": "accuracy", "auc": "roc_auc", "r2": None, "map": "map", "mrr": "mrr"}
FEW_CLASSES, USUAL_CLASSES = 5, 20
LEAST_IN_A_CLASS, MOST_UNEVEN = 3, 5
SMOOTH = 0.5  # the correlation between how often a number and the next one occur


def _may_be_counts(targets: NDArray[Any]) -> bool:
    """Whether whole numbers might be quantities.

    They are surely classes if they are few, if each has equally many trees, or if they run from 0
    or 1 without a gap and their frequencies do not look like a histogram.
    """
    values, counts = np.unique(targets, return_counts=True)
    if len(values) <= FEW_CLASSES:
        return False
    if counts.mean() < LEAST_IN_A_CLASS:
        return True
    are_codes = values[0] in (0, 1) and values[-1] - values[0] < len(values)
    if not are_codes:
        return bool(counts.max() > counts.min())
    if counts.max() <= counts.min() * MOST_UNEVEN:
        return False
    # How often a count occurs rises and falls smoothly, whereas the next code is any other class.
    deviations = counts - counts.mean()
    is_smooth = deviations[1:] @ deviations[:-1] > SMOOTH * (deviations @ deviations)
    return len(values) > USUAL_CLASSES or bool(is_smooth)


def _flags_of_classes(args: argparse.Namespace) -> list[str]:
    flags = {"-C": args.C, "--multi-class": args.multi_class, "--class-weight": args.class_weight}
    flags[f"--metric {args.metric}"] = None if args.metric == "r2" else args.metric
    return [flag for flag, value in flags.items() if value is not None]


def _regresses(args: argparse.Namespace, targets: NDArray[Any]) -> bool:
    if args.regress is not None:
        return args.regress
    if args.metric == "r2" or targets.ndim > 1:
        return True
    if targets.dtype.kind not in "iuf":
        return False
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
    """Set `regress`, `metric` and `scoring` in `args`. Give the targets as the model takes them."""
    args.scoring = SCORING.get(args.metric)  # without --metric, a search chooses as it sees fit
    args.regress = _regresses(args, targets)
    if args.regress:
        if targets.dtype.kind not in "biuf":
            raise ValueError(
                "the targets were read as names; if they are numbers, pass --target-type number"
            )
        if unused := _flags_of_classes(args):
            raise ValueError(f"{unused[0]} is for classes, and the targets are continuous")
        args.metric = "r2"
        return targets
    args.metric = args.metric or "accuracy"
    if args.metric == "r2":
        raise ValueError("--metric r2 is for quantities, and --no-regress says classes")
    if args.metric != "accuracy" and (count := len(np.unique(targets))) != 2:
        raise ValueError(f"--metric {args.metric} needs two classes, and there are {count}")
    fractions = targets.dtype.kind == "f" and (targets != targets.round()).any()
    return targets.astype(str) if fractions else targets  # scikit-learn refuses those as classes


def score(args: argparse.Namespace, model: Any, trees: Dataset, rows: NDArray[Any]) -> float:
    """The model's score on some rows. R² is taken against the variance of all the trees."""
    scorer = Scorer(model, SCORING[args.metric], trees.targets, None, trees.group_ids)
    tested = trees[rows]
    return scorer(model, tested, tested.targets, None, tested.group_ids)


def constant_guess(args: argparse.Namespace, trees: Dataset, splits: list[Any]) -> str:
    """The cross-validated score that takes no learning, without which a score says little."""
    y = np.asarray(trees.targets)
    classifies = not args.regress
    scores = [
        score(args, constant_model(y[train], None, classifies), trees, test)
        for train, test in splits
    ]
    if args.metric in RANKINGS:
        guess = "a random order"
    else:
        guess = "always guessing the commonest class" if classifies else "always guessing the mean"
    return f"{guess} gives {np.mean(scores):.4f}"
