"""The model that `train` and `evaluate` build from their flags."""

import argparse
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold, StratifiedKFold

from ktesn.cli.kernel_flags import add_kernel_flags, given_parameters, make_kernel, vector_options
from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.engine.parameters import FOR_LEARNING
from ktesn.learn import AutoClassifier, AutoRegressor, GramSearchCV, TreeSVC
from ktesn.trees import Forest

SCORERS = {"accuracy": "accuracy", "auc": "roc_auc", "r2": "r2"}
SEARCH_FOLDS = 3
COSTS = [1, 10, 100]
BASELINE_GRIDS: dict[str, dict[str, list[Any]]] = {
    "st": {"decay": [0.2, 0.4, 0.8]},
    "sst": {"decay": [0.2, 0.4, 0.8]},
    "pt": {"decay": [0.4, 0.8], "mu": [0.2, 0.4]},
}


def add_classifier_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="trees with their targets")
    group = parser.add_argument_group("classifier")
    group.add_argument("-C", "--C", type=float, help="the cost of a margin error; default 10")
    group.add_argument(
        "--multi-class",
        choices=("ovo", "ovr"),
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
        help="choose the kernel and C by cross-validation, which is recommended; flags given stay",
    )
    group.add_argument(
        "--regress",
        action="store_true",
        help="with --search, predict numbers even if the targets are whole; fractions always are",
    )
    group.add_argument(
        "--metric",
        choices=tuple(SCORERS),
        type=str.lower,
        help="what cross-validation measures: accuracy, auc for two classes, or r2 for numbers",
    )
    add_kernel_flags(parser, FOR_LEARNING)
    add_reading_flags(parser)


def _searches_the_family(args: argparse.Namespace) -> bool:
    return args.search and args.kernel == "ktesn"


def _choose_task(args: argparse.Namespace, targets: NDArray[Any]) -> None:
    """Sets `args.regress` and `args.metric`."""
    fractions = targets.dtype.kind == "f" and bool((targets != targets.round()).any())
    args.regress = args.regress or fractions or args.metric == "r2"
    args.metric = args.metric or ("r2" if args.regress else "accuracy")
    if not args.regress:
        if args.metric == "auc" and (count := len(np.unique(targets))) != 2:
            raise ValueError(f"AUC needs two classes, and there are {count}")
        return
    if targets.dtype.kind not in "biuf":
        raise ValueError("regression needs targets that are all numbers")
    if not _searches_the_family(args):
        raise ValueError("continuous targets need --search, with the default kernel")
    of_classes = {
        "-C": args.C,
        "--multi-class": args.multi_class,
        "--class-weight": args.class_weight,
    }
    of_classes[f"--metric {args.metric}"] = None if args.metric == "r2" else args.metric
    if given := [flag for flag, value in of_classes.items() if value is not None]:
        raise ValueError(f"{given[0]} is for classes, and the targets are continuous")


def read_training(args: argparse.Namespace) -> Forest:
    vectors = bool(vector_options(args)) or _searches_the_family(args)
    forest = read_trees(args.files, args, vectors=vectors)
    if forest.targets is None:
        raise ValueError(
            "the trees have no classes; use a format that has them, --target-column for a table, "
            "or --targets folder"
        )
    _choose_task(args, forest.targets)
    return forest


def folds(count: int, args: argparse.Namespace) -> Any:
    return (KFold if args.regress else StratifiedKFold)(count, shuffle=True, random_state=0)


def make_model(args: argparse.Namespace, forest: Forest) -> Any:
    kernel = make_kernel(args, forest).set_params(progress=False)
    given, machine = given_parameters(args), {"C": args.C, "multi_class": args.multi_class}
    machine = {name: value for name, value in machine.items() if value is not None}
    search: dict[str, Any] = {"progress": sys.stderr.isatty()}
    if args.metric == "auc":  # the others are the defaults
        search["scoring"] = SCORERS[args.metric]
    if _searches_the_family(args):
        own = ("label_vectors", "n_jobs", "random_state")
        search |= {name: given.pop(name) for name in own if name in given}
        search["fixed"] = given | machine | vector_options(args)
        if args.regress:
            return AutoRegressor(**search)
        return AutoClassifier(**search, class_weight=args.class_weight)
    model = TreeSVC(kernel, class_weight=args.class_weight, **machine)
    if not args.search:
        return model
    prefix = "kernel__k1__" if vector_options(args) else "kernel__"
    grid = {prefix + k: v for k, v in BASELINE_GRIDS.get(args.kernel, {}).items() if k not in given}
    grid["C"] = COSTS if args.C is None else [args.C]
    return GramSearchCV(model, grid, cv=folds(SEARCH_FOLDS, args), n_jobs=kernel.n_jobs, **search)
