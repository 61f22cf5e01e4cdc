"""Train a model on trees with targets, and save it. It tunes itself unless told --no-search."""

import argparse
import sys
from typing import Any

from ktesn.cli.classifier import add_classifier_flags, fit_model, read_training
from ktesn.cli.outputs import output
from ktesn.cli.task import constant_guess
from ktesn.cli.text import printable
from ktesn.learn import GramSearchCV
from ktesn.persist.archive import MODEL, write_model
from ktesn.trees import Forest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL")
    add_classifier_flags(parser)


def _summary(args: argparse.Namespace, model: Any, forest: Forest) -> str:
    if isinstance(model, GramSearchCV):
        chosen = ", ".join(f"{name}={value}" for name, value in model.best_params_.items())
        score = f"{args.metric}: {model.best_score_:.4f}; {constant_guess(args, forest, model.cv)}"
        return f"chose {' '.join(chosen.split())}\n{score}"
    return model.summary() if args.search else f"trained on {len(forest):,} trees"


def run(args: argparse.Namespace) -> None:
    compared = {"--metric": args.metric, "--group-column": vars(args).get("group_column")}
    if not args.search and (idle := [flag for flag in compared if compared[flag]]):
        raise ValueError(f"{idle[0]} has no effect with --no-search, since nothing is compared")
    with output(args.output, MODEL, args) as file:
        forest = read_training(args)
        model = fit_model(args, forest)
        kept = model.best_estimator_ if isinstance(model, GramSearchCV) else model
        # These suit this machine, not the one that will predict.
        kept.kernel_.set_params(n_jobs=None, progress=False)
        write_model(kept, file)
    print(printable(_summary(args, model, forest), keep="\n"), file=sys.stderr)
