"""The model that `train` and `evaluate` fit from their flags."""

import argparse
import sys
import warnings
from typing import Any

from sklearn.model_selection import ParameterGrid

from ktesn.cli.kernel import (
    check_bins,
    given_parameters,
    graded_flags,
    is_pair,
    make_kernel,
    seed_of,
    vector_options,
)
from ktesn.cli.kernel_flags import add_kernel_flags
from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.cli.task import SCORING, choose_task
from ktesn.engine.parameters import FOR_LEARNING
from ktesn.estimators.ridge import TreeRidge
from ktesn.learn import AutoClassifier, AutoRegressor, GramSearchCV, TreeSVC
from ktesn.search.scoring import RANKINGS
from ktesn.search.splits import cross_validation
from ktesn.trees import Forest

SEARCH_FOLDS = 3
COSTS, RIDGES = [1, 10, 100], [0.001, 0.01, 0.1, 1]
UNSEARCHED_RIDGE = 0.1  # as weak as TreeSVC's C of 10
GRIDS: dict[str, dict[str, list[Any]]] = {
    "profile": {"gamma": [0.2, 0.8, 2]},
    "st": {"decay": [0.2, 0.4, 0.8]},
    "sst": {"decay": [0.2, 0.4, 0.8]},
    "pt": {"decay": [0.4, 0.8], "mu": [0.2, 0.4]},
}
SEARCHED = "The search chooses what no flag fixes. The defaults below are those of --no-search."


def add_classifier_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="trees with their targets")
    group = parser.add_argument_group("model")
    group.add_argument(
        "--search",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="choose the kernel and the machine by cross-validation (the default)",
    )
    group.add_argument(
        "--regress",
        action=argparse.BooleanOptionalAction,
        help="whether numbers are quantities or classes; by default fractions are quantities, and "
        "a few whole numbers are classes",
    )
    group.add_argument(
        "--metric",
        choices=tuple(SCORING),
        type=str.lower,
        help="what cross-validation measures: accuracy, r2 for quantities, or for two classes auc, "
        "and map or mrr, which rank the later class first within each group",
    )
    group.add_argument(
        "-C", "--C", type=float, help="the cost of a margin error; searched, or else 10"
    )
    group.add_argument(
        "--multi-class",
        choices=("ovo", "ovr"),
        help="a machine for each pair of classes, or for each class against the rest; searched, "
        "or else ovo",
    )
    group.add_argument(
        "--class-weight",
        choices=("balanced",),
        help="let rare classes count as much as common ones",
    )
    add_kernel_flags(parser, FOR_LEARNING, SEARCHED)
    add_reading_flags(parser)


def _is_automatic(args: argparse.Namespace) -> bool:
    return args.search and args.kernel == "ktesn" and not is_pair(args)


def read_training(args: argparse.Namespace) -> Forest:
    vectors = bool(vector_options(args)) or _is_automatic(args)
    forest = read_trees(args.files, args, vectors=vectors)
    if forest.targets is None:
        raise ValueError(
            "the trees have no classes; use a format that has them, --target-column for a table, "
            "or --targets folder"
        )
    if args.metric in RANKINGS and forest.group_ids is None:
        raise ValueError(f"--metric {args.metric} ranks within groups, so it needs --group-column")
    check_bins(args, forest)
    return forest.with_targets(choose_task(args, forest.targets))


def folds(args: argparse.Namespace, forest: Forest, count: int) -> list[Any]:
    y, groups, seed = forest.targets, forest.group_ids, seed_of(args)
    return cross_validation(forest, y, count, classifies=not args.regress, groups=groups, seed=seed)


def _warn_of_idle_flags(model: Any, given: dict[str, Any]) -> None:
    chosen = model.kernel_.get_params()
    graded = any(value for name, value in chosen.items() if name.endswith("epsilon"))
    if not graded and (idle := graded_flags(given)):
        warnings.warn(
            f"the search chose exact matches, on which {idle[0]} has no effect; --no-search or "
            "--epsilon auto would keep to graded matches",
            stacklevel=1,
        )


def fit_model(args: argparse.Namespace, forest: Forest) -> Any:
    given, machine = given_parameters(args), {"C": args.C, "multi_class": args.multi_class}
    machine = {name: value for name, value in machine.items() if value is not None}
    search: dict[str, Any] = {"progress": sys.stderr.isatty(), "scoring": SCORING[args.metric]}
    if _is_automatic(args):
        own: dict[str, Any] = {
            k: given[k] for k in ("label_vectors", "n_jobs", "random_state") if k in given
        }
        search |= own if args.regress else own | {"class_weight": args.class_weight}
        fixed = {k: v for k, v in given.items() if k not in own} | machine | vector_options(args)
        model = (AutoRegressor if args.regress else AutoClassifier)(fixed=fixed, **search)
        _warn_of_idle_flags(model.fit(forest), given)
        return model
    kernel = make_kernel(args, forest, progress=False)
    readout: Any = (
        TreeRidge(kernel, UNSEARCHED_RIDGE)
        if args.regress
        else TreeSVC(kernel, class_weight=args.class_weight, **machine)
    )
    if not args.search:
        return readout.fit(forest)
    free = ParameterGrid({k: v for k, v in GRIDS.get(args.kernel, {}).items() if k not in given})
    grid: dict[str, list[Any]] = {
        "kernel": [make_kernel(args, forest, **each, progress=False) for each in free]
    }
    grid |= {"alpha": RIDGES} if args.regress else {"C": COSTS if args.C is None else [args.C]}
    cv = folds(args, forest, min(SEARCH_FOLDS, len(forest)))
    tuned = GramSearchCV(readout, grid, cv=cv, n_jobs=kernel.n_jobs, **search)
    return tuned.fit(forest)
