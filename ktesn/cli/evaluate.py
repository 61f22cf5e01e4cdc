"""Cross-validate a model. Each fold runs its own search, and equal trees share a fold."""

import argparse

import numpy as np

from ktesn.cli.model import add_model_flags, fit_model, folds, read_training
from ktesn.cli.task import constant_guess, score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=int, default=5, help="default 5")
    add_model_flags(parser)


def run(args: argparse.Namespace) -> None:
    trees = read_training(args)
    y = np.asarray(trees.targets)
    splits = folds(args, trees, args.folds)
    needs_both_classes = args.metric not in ("accuracy", "r2")
    if needs_both_classes and any(len(np.unique(y[test])) < 2 for _, test in splits):
        raise ValueError(f"{args.metric} needs both classes in each fold; try fewer --folds")
    scores = [score(args, fit_model(args, trees[train]), trees, test) for train, test in splits]
    spread = f"standard deviation {np.std(scores, ddof=1):.4f} over {len(scores)} folds"
    print(f"{args.metric}: {np.mean(scores):.4f} ({spread})")
    print(constant_guess(args, trees, splits))
