"""Train a model that tunes itself on trees with targets, and save it."""

import argparse
import sys
from typing import Any

from ktesn.cli.model import add_model_flags, fit_model, read_training
from ktesn.cli.outputs import output
from ktesn.cli.task import constant_guess
from ktesn.cli.text import printable
from ktesn.persist.archive import MODEL, write_model
from ktesn.search.grid import GramSearchCV
from ktesn.trees import Dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [FILE ...] -o MODEL [options]"
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="where to save it")
    add_model_flags(parser)


def _summary(args: argparse.Namespace, model: Any, trees: Dataset) -> str:
    if isinstance(model, GramSearchCV):
        chosen = ", ".join(f"{name}={value}" for name, value in model.best_params_.items())
        score = f"{args.metric}: {model.best_score_:.4f}; {constant_guess(args, trees, model.cv)}"
        return f"chose {' '.join(chosen.split())}\n{score}"
    return model.summary() if args.search else f"trained on {len(trees):,} trees"


def run(args: argparse.Namespace) -> None:
    of_a_search = {"--metric": args.metric, "--group-column": args.group_column}
    for flag, value in of_a_search.items():
        if value and not args.search:
            raise ValueError(f"{flag} has no effect with --no-search, since nothing is compared")
    with output(args.output, MODEL, args) as file:
        trees = read_training(args)
        model = fit_model(args, trees)
        kept = model.best_estimator_ if isinstance(model, GramSearchCV) else model
        # The machine that will predict may have other CPUs, and no terminal.
        kept.kernel_.set_params(n_jobs=None, progress=False)
        write_model(kept, file)
    print(printable(_summary(args, model, trees), keep="\n"), file=sys.stderr)
