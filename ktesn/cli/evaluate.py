"""Cross-validate a model. With --search, each fold runs its own search."""

import argparse

from sklearn.model_selection import cross_val_score

from ktesn.cli.classifier import SCORERS, add_classifier_flags, folds, make_model, read_training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=int, default=5, help="default 5")
    add_classifier_flags(parser)


def run(args: argparse.Namespace) -> None:
    forest = read_training(args)
    scores = cross_val_score(
        make_model(args, forest),
        forest,
        forest.targets,
        scoring=SCORERS[args.metric],
        cv=folds(args.folds, args),
        error_score="raise",
    )
    spread = f"standard deviation {scores.std(ddof=1):.4f} over {len(scores)} folds"
    print(f"{args.metric}: {scores.mean():.4f} ({spread})")
