"""Cross-validate a classifier. With --search, each fold runs its own search."""

import argparse

from sklearn.model_selection import cross_val_score

from ktesn.cli.classifier import (
    add_classifier_flags,
    folds,
    make_classifier,
    read_classified,
    scoring,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=int, default=5, help="default 5")
    add_classifier_flags(parser)


def run(args: argparse.Namespace) -> None:
    forest = read_classified(args)
    scores = cross_val_score(
        make_classifier(args),
        forest,
        forest.targets,
        scoring=scoring(args),
        cv=folds(args.folds),
        error_score="raise",
    )
    spread = f"standard deviation {scores.std(ddof=1):.4f} over {len(scores)} folds"
    print(f"{args.metric}: {scores.mean():.4f} ({spread})")
