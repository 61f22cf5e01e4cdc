"""Train a model on trees with targets, and save it. With --search it tunes itself."""

import argparse
import sys
from typing import Any

from ktesn.cli.classifier import add_classifier_flags, make_model, read_training
from ktesn.cli.reading import shaping_options
from ktesn.cli.text import output
from ktesn.learn import GramSearchCV, TreeSVC
from ktesn.learn.search.settings import DEFAULTS
from ktesn.persist.archive import write_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL")
    add_classifier_flags(parser)


def _as_flags(setting: dict[str, Any]) -> str:
    """The setting, as far as flags can express it."""
    defaults, flags = DEFAULTS | {"normalize": True}, []
    for key, value in sorted(setting.items()):
        name = key.rpartition("__")[2].replace("_", "-")
        if key in ("added", "alpha") or (key in defaults and value == defaults[key]):
            continue
        if isinstance(value, bool):
            flags.append(f"--{name}" if value else f"--no-{name}")
        else:
            flags.append(f"--{name} {value}")
    return " ".join(flags) + (", with further terms" if "added" in setting else "")


def run(args: argparse.Namespace) -> None:
    forest = read_training(args)
    with output(args.output, args.files) as file:
        model = make_model(args, forest).fit(forest)
        if args.search:
            score = f"{args.metric} {model.best_score_:.4f}"
            print(f"chose {_as_flags(model.best_params_)} ({score})", file=sys.stderr)
        if isinstance(model, GramSearchCV):
            model = model.best_estimator_
        # These suit this machine, not the one that will predict.
        model.kernel_.set_params(n_jobs=None, progress=False)
        write_model(model, file, {"reading": shaping_options(args)})
    if not isinstance(model, TreeSVC):
        print(model.summary(), file=sys.stderr)
        return
    print(
        f"trained on {len(forest):,} trees of {len(model.classes_)} classes; "
        f"{len(model.support_):,} support trees kept",
        file=sys.stderr,
    )
    if not args.search:
        print("add --search to tune the kernel, which is usually more accurate", file=sys.stderr)
