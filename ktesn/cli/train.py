"""Train a support vector classifier on trees with classes, and save it."""

import argparse
import sys

from ktesn.cli.classifier import add_classifier_flags, make_classifier, read_classified
from ktesn.cli.reading import shaping_options
from ktesn.cli.text import output
from ktesn.learn import GramSearchCV
from ktesn.persist.archive import write_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL")
    add_classifier_flags(parser)


def run(args: argparse.Namespace) -> None:
    forest = read_classified(args)
    with output(args.output, args.files) as file:
        model = make_classifier(args).fit(forest)
        if isinstance(model, GramSearchCV):
            chosen = model.best_params_.items()
            flags = " ".join(f"--{name.removeprefix('kernel__')} {value}" for name, value in chosen)
            print(f"chose {flags} ({args.metric} {model.best_score_:.4f})", file=sys.stderr)
            model = model.best_estimator_
        model.kernel_.n_jobs = None  # it suits this machine, not the one that will predict
        write_model(model, file, {"reading": shaping_options(args)})
    print(
        f"trained on {len(forest):,} trees of {len(model.classes_)} classes; "
        f"{len(model.support_):,} support trees kept",
        file=sys.stderr,
    )
