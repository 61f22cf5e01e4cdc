"""The classifier that `train` and `evaluate` build from their flags."""

import argparse
import sys
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from ktesn.cli.kernel_flags import add_kernel_flags, given_parameters, make_kernel, vector_options
from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.learn import GramSearchCV, TreeSVC
from ktesn.trees import Forest

SEARCH_FOLDS = 3
COSTS = [1, 10, 100]
KERNEL_GRIDS: dict[str, dict[str, list[Any]]] = {
    "ktesn": {"sigma": [1, 3, 10], "epsilon": [0.1, 0.3, 1], "counts": ["all", "binary"]},
    "st": {"decay": [0.2, 0.4, 0.8]},
    "sst": {"decay": [0.2, 0.4, 0.8]},
    "pt": {"decay": [0.4, 0.8], "mu": [0.2, 0.4]},
}


def add_classifier_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="trees with their classes")
    group = parser.add_argument_group("classifier")
    group.add_argument("-C", "--C", type=float, help="the cost of a margin error; default 10")
    group.add_argument(
        "--multi-class",
        choices=("ovo", "ovr"),
        default="ovo",
        help="a machine for each pair of classes (the default), or for each class against the rest",
    )
    group.add_argument(
        "--class-weight",
        choices=("balanced",),
        help="let rare classes count as much as common ones",
    )
    group.add_argument(
        "--search",
        action="store_true",
        help="choose C and the kernel's main parameters by cross-validation; flags given stay",
    )
    group.add_argument(
        "--metric",
        choices=("accuracy", "auc"),
        type=str.lower,
        default="accuracy",
        help="what cross-validation measures; auc is for two classes",
    )
    add_kernel_flags(parser, normalize=True)
    add_reading_flags(parser)


def read_classified(args: argparse.Namespace) -> Forest:
    forest = read_trees(args.files, args, vectors=bool(vector_options(args)))
    if forest.targets is None:
        raise ValueError(
            "the trees have no classes; use a format that has them, --target-column for a table, "
            "or --targets folder"
        )
    if args.metric == "auc" and (count := len(np.unique(forest.targets))) != 2:
        raise ValueError(f"AUC needs two classes, and there are {count}")
    return forest


def scoring(args: argparse.Namespace) -> str:
    return "roc_auc" if args.metric == "auc" else "accuracy"


def folds(count: int) -> StratifiedKFold:
    return StratifiedKFold(count, shuffle=True, random_state=0)


def make_classifier(args: argparse.Namespace) -> TreeSVC | GramSearchCV:
    kernel = make_kernel(args).set_params(progress=False)
    model = TreeSVC(kernel, multi_class=args.multi_class, class_weight=args.class_weight)
    if args.C is not None:
        model.set_params(C=args.C)
    if not args.search:
        return model
    given = given_parameters(args)
    grid = {
        f"kernel__{k}": v for k, v in KERNEL_GRIDS.get(args.kernel, {}).items() if k not in given
    }
    return GramSearchCV(
        model,
        grid | {"C": COSTS if args.C is None else [args.C]},
        scoring=scoring(args),
        cv=folds(SEARCH_FOLDS),
        n_jobs=kernel.n_jobs,
        progress=sys.stderr.isatty(),
    )
