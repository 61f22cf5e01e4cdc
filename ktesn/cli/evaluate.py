"""Cross-validate a model. Each fold runs its own search, and equal trees share a fold."""

import argparse

import numpy as np

from ktesn.cli.classifier import add_classifier_flags, fit_model, folds, read_training
from ktesn.cli.task import constant_guess, score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=int, default=5, help="default 5")
    add_classifier_flags(parser)


def run(args: argparse.Namespace) -> None:
    forest = read_training(args)
    y = np.asarray(forest.targets)
    splits = folds(args, forest, args.folds)
    if args.metric not in ("accuracy", "r2") and any(
        len(np.unique(y[test])) < 2 for _, test in splits
    ):
        raise ValueError(f"{args.metric} needs both classes in each fold; try fewer --folds")
    scores = [score(args, fit_model(args, forest[train]), forest, test) for train, test in splits]
    spread = f"standard deviation {np.std(scores, ddof=1):.4f} over {len(scores)} folds"
    print(f"{args.metric}: {np.mean(scores):.4f} ({spread})")
    print(constant_guess(args, forest, splits))
