"""Classify trees with a model, as CSV of each tree's name, prediction and decision score.

With two classes the score is positive for the later one; otherwise it is the predicted class's.
"""

import argparse
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.cli.text import names_of, output, write_csv
from ktesn.learn import TreeESNClassifier, TreeESNRegressor, TreeSVC
from ktesn.persist.archive import read_model
from ktesn.trees import Forest


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `ktesn train` or ktesn.save")
    parser.add_argument("files", nargs="+", metavar="FILE")
    add_reading_flags(parser)


def model_and_trees(args: argparse.Namespace, *kinds: type) -> tuple[Any, Forest]:
    """The trees are read as the training trees were, unless a flag says otherwise."""
    model, notes = read_model(args.model)
    if not isinstance(model, kinds):
        raise ValueError(
            f"{args.model} holds a {type(model).__name__}, which cannot {args.command}"
        )
    remembered = notes.get("reading", {})
    if not isinstance(remembered, dict):
        raise ValueError(f"{args.model} is damaged: its reading options are no mapping")
    vectors = hasattr(model, "kernel_") and model.kernel_.engine_.reads_vectors
    return model, read_trees(args.files, args, remembered, vectors=vectors)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_flags(parser)
    parser.add_argument("-o", "--output", metavar="CSV", help="by default standard output")


def _decide(model: Any, forest: Forest) -> tuple[NDArray[Any], NDArray[np.float64]]:
    if isinstance(model, TreeSVC):
        values = model._values(forest)
        predictions, scores = model._machines.choose(values), model._machines.by_class(values)
    elif isinstance(model, TreeESNClassifier):
        predictions, scores = model.predict(forest), model.decision_function(forest)
    else:
        return (predictions := model.predict(forest)), predictions
    if scores.ndim == 2:
        scores = scores[np.arange(len(forest)), model.classes_.searchsorted(predictions)]
    return predictions, scores


def run(args: argparse.Namespace) -> None:
    model, forest = model_and_trees(args, TreeSVC, TreeESNClassifier, TreeESNRegressor)
    with output(args.output, [args.model, *args.files]) as file:
        predictions, scores = _decide(model, forest)
        rows = zip(names_of(forest), predictions.tolist(), scores.tolist(), strict=True)
        write_csv(file, ["name", "prediction", "score"], rows)
    if forest.targets is not None and hasattr(model, "classes_"):
        # One file's classes may all read as numbers where the other's do not.
        pairs = zip(predictions.tolist(), forest.targets.tolist(), strict=True)
        right = sum(ours == theirs or str(ours) == str(theirs) for ours, theirs in pairs)
        print(
            f"accuracy: {right / len(forest):.4f} ({right:,} of {len(forest):,})", file=sys.stderr
        )
