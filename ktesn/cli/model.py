"""The model that `train` and `evaluate` fit from their flags."""

import argparse
import sys
import warnings
from typing import Any

from sklearn.model_selection import ParameterGrid

from ktesn.cli.help import only_if, wants_all
from ktesn.cli.kernel import (
    Parameters,
    checked_parameters,
    graded_flags,
    is_plain_default,
    kernel_argument,
    make_kernel,
    matches_exactly,
    seed_of,
)
from ktesn.cli.kernel_flags import add_kernel_flags, wants_vectors
from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.cli.task import SCORING, choose_task
from ktesn.estimators.ridge import TreeRidge
from ktesn.estimators.svc import TreeSVC
from ktesn.kernels import KTESN
from ktesn.search.classifier import AutoClassifier
from ktesn.search.grid import GramSearchCV
from ktesn.search.regressor import AutoRegressor
from ktesn.search.scoring import RANKINGS
from ktesn.search.splits import cross_validation
from ktesn.trees import Dataset

SEARCH_FOLDS = 3
COSTS = [1, 10, 100]
ALPHAS = [0.001, 0.01, 0.1, 1]
UNSEARCHED_ALPHA = 0.1  # as weak a penalty as a C of 10
# The automatic models leave a given kernel's own parameters alone, so these get a grid search.
GRIDS: dict[str, dict[str, list[Any]]] = {
    "profile": {"gamma": [0.2, 0.8, 2]},
    "st": {"decay": [0.2, 0.4, 0.8]},
    "sst": {"decay": [0.2, 0.4, 0.8]},
    "pt": {"decay": [0.4, 0.8], "mu": [0.2, 0.4]},
}
SEARCHED = "A search keeps what a flag gives."


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="trees with their targets")
    add_reading_flags(parser)
    every, group = wants_all(parser), parser.add_argument_group("model")
    group.add_argument(
        "--search",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="tune by cross-validation (the default)",
    )
    group.add_argument(
        "--regress",
        action=argparse.BooleanOptionalAction,
        help="whether numeric targets are quantities or classes",
    )
    help = (
        "what cross-validation measures: accuracy, r2 for quantities, or for two classes auc, and "
        "map or mrr, which rank the later class first within each group"
    )
    group.add_argument(
        "--metric", choices=tuple(SCORING), type=str.lower, help=only_if(every, help)
    )
    help = f"the cost of a margin error; searched, or else {TreeSVC.C}"
    group.add_argument("-C", "--C", type=float, help=only_if(every, help))
    help = (
        "a machine for each pair of classes, or for each class against the rest; searched, or else "
        f"{TreeSVC.multi_class}"
    )
    group.add_argument("--multi-class", choices=("ovo", "ovr"), help=only_if(every, help))
    help = "let rare classes count as much as common ones"
    group.add_argument("--class-weight", choices=("balanced",), help=only_if(every, help))
    add_kernel_flags(parser, SEARCHED)


def read_training(args: argparse.Namespace) -> Dataset:
    """The trees, with their targets as the model takes them. It settles the task in `args`."""
    vectors = wants_vectors(args) or (args.search and is_plain_default(args))
    trees = read_trees(args.files, args, vectors=vectors)
    if trees.targets is None:
        raise ValueError(
            "the trees have no classes; use a format that has them, --target-column for a table, "
            "or --targets folder"
        )
    if args.metric in RANKINGS and trees.group_ids is None:
        raise ValueError(f"--metric {args.metric} ranks within groups, so it needs --group-column")
    return trees.with_targets(choose_task(args, trees.targets))


def folds(args: argparse.Namespace, trees: Dataset, count: int) -> list[Any]:
    y, groups, seed = trees.targets, trees.group_ids, seed_of(args)
    return cross_validation(trees, y, count, classifies=not args.regress, groups=groups, seed=seed)


def _machine_parameters(args: argparse.Namespace) -> Parameters:
    flags = {"C": args.C, "multi_class": args.multi_class}
    return {name: value for name, value in flags.items() if value is not None}


def _plain_model(args: argparse.Namespace, trees: Dataset, given: Parameters) -> Any:
    kernel = kernel_argument(args, trees, given)
    if args.regress:
        return TreeRidge(kernel, UNSEARCHED_ALPHA)
    return TreeSVC(kernel, class_weight=args.class_weight, **_machine_parameters(args))


def _open_grid(args: argparse.Namespace, given: Parameters) -> dict[str, list[Any]]:
    """The kernel's parameters that have a grid and no flag."""
    return {name: grid for name, grid in GRIDS.get(args.kernel, {}).items() if name not in given}


def _grid_search(args: argparse.Namespace, trees: Dataset, given: Parameters) -> GramSearchCV:
    settings = ParameterGrid(_open_grid(args, given))
    grid: dict[str, list[Any]] = {
        "kernel": [make_kernel(args, trees, given | setting) for setting in settings]
    }
    if args.regress:
        grid["alpha"] = ALPHAS
    else:
        grid["C"] = COSTS if args.C is None else [args.C]
    return GramSearchCV(
        _plain_model(args, trees, given),
        grid,
        scoring=args.scoring,
        cv=folds(args, trees, min(SEARCH_FOLDS, len(trees))),
        n_jobs=given.get("n_jobs"),
        progress=sys.stderr.isatty(),
    )


def _automatic_model(args: argparse.Namespace, trees: Dataset, given: Parameters) -> Any:
    options: Parameters = {
        "scoring": args.scoring,
        "n_jobs": given.get("n_jobs"),
        "progress": sys.stderr.isatty(),
        "random_state": seed_of(args),
    }
    fixed = _machine_parameters(args)
    if is_plain_default(args):
        options["label_vectors"] = given.get("label_vectors")
        fixed |= {name: value for name, value in given.items() if name not in options}
    else:
        kernel = make_kernel(args, trees, given)
        # The search would change the weights of a sum, but it takes a multiple as a whole.
        options["kernel"] = kernel if args.vector_weight is None else 1 * kernel
        if "gamma" in given:
            fixed["gamma"] = None  # the kernel has the Gaussian that was asked for
    if args.regress:
        return AutoRegressor(fixed=fixed, **options)
    return AutoClassifier(fixed=fixed, class_weight=args.class_weight, **options)


def _warn_if_graded_part_was_dropped(model: Any, given: Parameters) -> None:
    parts = [model.kernel_, *model.kernel_.get_params().values()]
    is_exact = all(matches_exactly(part) for part in parts if isinstance(part, KTESN))
    if is_exact and (unused := graded_flags(given)):
        warnings.warn(
            f"the search chose exact matches, on which {unused[0]} has no effect; --no-search "
            "would keep the graded matches",
            stacklevel=1,
        )


def fit_model(args: argparse.Namespace, trees: Dataset) -> Any:
    # A search has its own progress bar, which those of its kernels would break up.
    given = checked_parameters(args, trees) | {"progress": False}
    if not args.search:
        return _plain_model(args, trees, given).fit(trees)
    if _open_grid(args, given):
        return _grid_search(args, trees, given).fit(trees)
    model = _automatic_model(args, trees, given).fit(trees)
    if is_plain_default(args):
        _warn_if_graded_part_was_dropped(model, given)
    return model
