"""Apply a model to trees, as CSV of each tree's name, prediction and decision score.

With two classes the score is positive for the later one; otherwise it is the predicted class's.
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
from ktesn.estimators.base import decide
from ktesn.persist import load
from ktesn.trees import Forest

PREDICTIONS = starting("a table of predictions", rb'name,prediction(,score(\n|,"?p\()|_0[,\n])')


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `ktesn train` or ktesn.save")
    parser.add_argument("files", nargs="+", metavar="FILE")
    add_reading_flags(parser)


def model_and_trees(args: argparse.Namespace) -> tuple[Any, Forest]:
    """The trees are read as the training trees were."""
    model = load(args.model)
    if not hasattr(model, "predict"):
        raise ValueError(f"{args.model} holds a {type(model).__name__}, which cannot predict")
    vectors = getattr(model, "reads_vectors_", False)
    return model, read_trees(args.files, args, model.reading_, vectors=vectors)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_flags(parser)
    parser.add_argument("-o", "--output", metavar="CSV", help="by default standard output")
    parser.add_argument(
        "--probabilities",
        action="store_true",
        help="add a column with each class's probability; not for a model trained with --no-search",
    )


def _report(model: Any, predictions: NDArray[Any], targets: NDArray[Any]) -> None:
    if is_classifier(model):
        # One file's classes may all read as numbers where the other's do not.
        pairs = zip(predictions.tolist(), targets.tolist(), strict=True)
        right, count = sum(a == b or str(a) == str(b) for a, b in pairs), len(targets)
        constant = np.unique(targets, return_counts=True)[1].max() / count
        print(
            f"accuracy: {right / count:.4f} ({right:,} of {count:,}); "
            f"the commonest class has {constant:.4f}",
            file=sys.stderr,
        )
    elif (
        predictions.ndim == 1
        and len(targets) > 1
        and targets.dtype.kind in "biuf"
        and np.isfinite(targets).all()
    ):
        print(f"r2: {r2_score(targets, predictions):.4f}", file=sys.stderr)


def run(args: argparse.Namespace) -> None:
    model, forest = model_and_trees(args)
    if args.probabilities and not hasattr(model, "predict_proba"):
        raise ValueError("--probabilities needs a classifier whose kernel `ktesn train` searched")
    with output(args.output, PREDICTIONS, args) as file:
        predictions, scores = decide(model, forest)
        header = ["name", "prediction", "score"]
        columns = [names_of(forest), predictions.tolist(), scores.tolist()]
        if predictions.ndim == 2:
            header[1:] = (f"prediction_{target}" for target in range(predictions.shape[1]))
            columns[1:] = predictions.T.tolist()
        if args.probabilities:
            header += [f"p({name})" for name in model.classes_.tolist()]
            columns += model.predict_proba(forest).T.tolist()
        write_csv(file, header, zip(*columns, strict=True))
    if forest.targets is not None:
        _report(model, predictions, forest.targets)
