"""From the flags to the kernel that they describe."""

import argparse
import sys
import warnings
from typing import Any

from ktesn._utils.checks import check_integer
from ktesn._utils.flags import flag_of
from ktesn.cli.kernel_flags import PREFIX, given_parameters, kernel_class, wants_pair, wants_vectors
from ktesn.kernels import KTESN, PairKernel, TreeKernel, VectorKernel, default_kernel
from ktesn.kernels.default import OF_GRADED_MATCHES, DefaultKernel, asks_for_graded, default_parts
from ktesn.kernels.pair import default_inner_kernel
from ktesn.trees import Dataset

Parameters = dict[str, Any]

OF_STRUCTURE = "ordered", "parents", "sigma", "connectivity"


def seed_of(args: argparse.Namespace) -> int:
    return check_integer("--random-state", getattr(args, PREFIX + "random_state", 0), least=0)


def graded_flags(given: Parameters) -> list[str]:
    """Those of the given flags that only graded matches read."""
    return [flag_of(name) for name in given if name in OF_GRADED_MATCHES]


def matches_exactly(kernel: Any) -> bool:
    """Whether it is a KTESN in which only equal subtrees match, so that it has no reservoir."""
    if not isinstance(kernel, KTESN):
        return False
    return kernel.epsilon == 0 or (kernel.epsilon is None and kernel.label_vectors is None)


def is_plain_default(args: argparse.Namespace) -> bool:
    """Whether the flags describe `default_kernel` itself, and not a kernel that is built on it."""
    return args.kernel == "default" and not wants_pair(args) and not wants_vectors(args)


def _single_ktesn(args: argparse.Namespace, given: Parameters) -> KTESN:
    """The one KTESN that the flags describe, where a sum of several cannot serve."""
    if args.kernel == "ktesn" or asks_for_graded(given):
        return KTESN(**given)
    epsilon = None if "label_vectors" in given else 0
    return default_inner_kernel().set_params(**{"epsilon": epsilon} | given)


def _uses_seed_elsewhere(args: argparse.Namespace, trees: Dataset) -> bool:
    """Whether anything but graded matches draws random numbers."""
    if args.command in ("evaluate", "explore") or getattr(args, "search", False):
        return True
    parts = default_parts(trees, {}) if args.kernel == "default" else []
    return any(part.kind == "profile" for part in parts)


def checked_parameters(args: argparse.Namespace, trees: Dataset) -> Parameters:
    """The parameters that the flags give. A flag that can have no effect is refused."""
    given = given_parameters(args)
    if given.get("normalize") is False and given.get("gamma") is not None:
        raise ValueError("--no-normalize has no effect with --gamma, which normalises")
    if given.get("bins") and not any(forest.measurements for forest in trees.forests.values()):
        raise ValueError("--bins has no effect, since these trees have no measurements")
    if kernel_class(args.kernel) is not KTESN:
        return given
    if matches_exactly(_single_ktesn(args, given)):
        if unused := graded_flags(given):
            raise ValueError(f"{unused[0]} has no effect with --epsilon 0, which is exact")
        if "random_state" in given and not _uses_seed_elsewhere(args, trees):
            raise ValueError("--random-state has no effect on exact matches, which draw no weights")
    unused = [flag_of(name) for name in OF_STRUCTURE if given.get(name)]
    if unused and given.get("depth") == 0:
        warnings.warn(
            f"{unused[0]} has no effect with --depth 0, which sees labels alone", stacklevel=1
        )
    return given


def all_parameters(args: argparse.Namespace, given: Parameters) -> Parameters:
    """The given parameters, over those defaults in which the commands differ from the kernels."""
    return {"normalize": args.normalize_by_default, "progress": sys.stderr.isatty()} | given


def _on_view(kernel: TreeKernel, view: str | None) -> TreeKernel:
    return kernel if view is None else kernel.on(view)


def _tree_kernel(args: argparse.Namespace, trees: Dataset, parameters: Parameters) -> TreeKernel:
    """The kernel without the --vector flags. Of several views, it is the sum over them."""
    normalize = parameters["normalize"]
    if args.kernel == "default" and not wants_pair(args):
        compared = trees.replace(vectors=None) if wants_vectors(args) else trees
        return default_kernel(compared, **parameters)
    if args.kernel == "default":
        kernel: TreeKernel = _single_ktesn(args, parameters)
    else:
        kernel = kernel_class(args.kernel)(**parameters)
    if wants_pair(args):
        if len(trees.forests) != 2:
            raise ValueError("a pair has two trees; name them with --tree-column or --view")
        return PairKernel(kernel, args.symmetric, normalize=normalize)
    first, *others = (_on_view(kernel, view) for view in trees.forests)
    return sum(others, first).set_params(normalize=normalize)


def _vector_kernel(args: argparse.Namespace, trees: Dataset, normalize: bool) -> TreeKernel:
    views = [view for view, forest in trees.forests.items() if forest.vectors is not None]
    if not views:
        raise ValueError("--vector-kernel needs vectors beside the trees, and the files have none")
    vectors = VectorKernel(args.vector_kernel, args.vector_gamma, normalize=normalize)
    kernel = _on_view(vectors, views[0])
    return kernel if args.vector_weight is None else args.vector_weight * kernel


def make_kernel(args: argparse.Namespace, trees: Dataset, given: Parameters) -> TreeKernel:
    """The unfitted kernel for these training trees, with the `given` parameters."""
    parameters = all_parameters(args, given)
    kernel = _tree_kernel(args, trees, parameters)
    if wants_vectors(args):
        vectors = _vector_kernel(args, trees, parameters["normalize"])
        kernel = kernel * vectors if args.vector_combine == "product" else kernel + vectors
    how_to_run = {name: parameters[name] for name in kernel.how_to_run() if name in parameters}
    return kernel.set_params(**how_to_run)


def kernel_argument(args: argparse.Namespace, trees: Dataset, given: Parameters) -> Any:
    """The `kernel` for an estimator or tool, which may leave out parts of the default kernel."""
    if is_plain_default(args):
        return DefaultKernel(**all_parameters(args, given))
    return make_kernel(args, trees, given)
