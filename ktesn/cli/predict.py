"""Apply a model to trees, as CSV of each tree's name, prediction and decision score.

With two classes the score is positive for the later one; otherwise it is the predicted class's.
An automatic model also marks trees that are unlike its training trees, and for numbers gives an
interval.
"""

import argparse
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.metrics import r2_score

from ktesn._utils.files import starting
from ktesn.cli.outputs import output
from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.cli.text import names_of, write_csv
from ktesn.persist.archive import load
from ktesn.trees import Dataset

PREDICTIONS = starting(
    "a table of predictions", rb'name,prediction(,score(\n|,"?p\(|,low,|,unfamiliar\n)|_0[,\n])'
)


def add_model_and_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `ktesn train` or ktesn.save")
    parser.add_argument("files", nargs="+", metavar="FILE")
    add_reading_flags(parser)


def model_and_trees(args: argparse.Namespace) -> tuple[Any, Dataset]:
    """The model, and the trees of the files, read as its training trees were."""
    model = load(args.model)
    if not hasattr(model, "predict"):
        raise ValueError(f"{args.model} holds a {type(model).__name__}, which cannot predict")
    vectors = hasattr(model, "kernel_") and "vectors" in model.kernel_.columns_read
    return model, read_trees(args.files, args, model.reading_, vectors=vectors)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_files(parser)
    parser.add_argument("-o", "--output", metavar="CSV", help="by default standard output")
    parser.add_argument(
        "--probabilities",
        action="store_true",
        help="add a column with each class's probability; not for a model trained with --no-search",
    )
    parser.add_argument(
        "--coverage",
        type=float,
        default=0.9,
        help="for numbers, the probability that a target lies between low and high; default 0.9",
    )


def _predictions_and_scores(model: Any, trees: Dataset) -> tuple[NDArray[Any], NDArray[Any]]:
    """A regressor's score is its prediction."""
    if not is_classifier(model):
        predictions = model.predict(trees)
        return predictions, predictions
    classes, predictions, scores = getattr(model, "best_estimator_", model).prediction(trees)
    if scores.ndim == 2:
        scores = scores[np.arange(len(trees)), classes.searchsorted(predictions)]
    return predictions, scores


def _report(model: Any, predictions: NDArray[Any], targets: NDArray[Any]) -> None:
    if is_classifier(model):
        # One file's classes may all read as numbers where the other's do not.
        pairs = zip(predictions.tolist(), targets.tolist(), strict=True)
        right = sum(found == true or str(found) == str(true) for found, true in pairs)
        count = len(targets)
        constant = np.unique(targets, return_counts=True)[1].max() / count
        print(
            f"accuracy: {right / count:.4f} ({right:,} of {count:,}); "
            f"the commonest class has {constant:.4f}",
            file=sys.stderr,
        )
        return
    are_numbers = targets.dtype.kind in "biuf" and np.isfinite(targets).all()
    if are_numbers and predictions.ndim == 1 and len(targets) > 1:
        print(f"r2: {r2_score(targets, predictions):.4f}", file=sys.stderr)


def _columns(name: str, values: NDArray[Any]) -> dict[str, list[Any]]:
    """One column, or for several targets one for each."""
    if values.ndim == 1:
        return {name: values.tolist()}
    return {f"{name}_{target}": column for target, column in enumerate(values.T.tolist())}


def run(args: argparse.Namespace) -> None:
    model, trees = model_and_trees(args)
    if args.probabilities and not hasattr(model, "predict_proba"):
        raise ValueError("--probabilities needs a classifier whose kernel `ktesn train` searched")
    with output(args.output, PREDICTIONS, args) as file:
        predictions, scores = _predictions_and_scores(model, trees)
        table: dict[str, Any] = {"name": names_of(trees)} | _columns("prediction", predictions)
        if predictions.ndim == 1:
            table["score"] = scores.tolist()
        if args.probabilities:
            names = (f"p({name})" for name in model.classes_.tolist())
            table |= zip(names, model.predict_proba(trees).T.tolist(), strict=True)
        if getattr(model, "residual_quantiles_", None) is not None:
            low, high = model.predict_interval(trees, args.coverage)
            table |= _columns("low", low) | _columns("high", high)
        if getattr(model, "familiarity_", None) is not None:
            table["unfamiliar"] = model.is_unfamiliar(trees).astype(int).tolist()
        write_csv(file, list(table), zip(*table.values(), strict=True))
    if trees.targets is not None:
        _report(model, predictions, trees.targets)
    if "unfamiliar" in table:
        count = f"{sum(table['unfamiliar']):,} of {len(trees):,}"
        print(f"unfamiliar: {count} trees are unlike the training trees", file=sys.stderr)
