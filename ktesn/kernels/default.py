"""The kernel that every estimator and tool starts from when it is given none."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, Unpack

import numpy as np

from ktesn._utils.declared import Declared
from ktesn.io import read_like
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.compose import check_kernel, weighted_sum
from ktesn.kernels.default_contexts import context_parts
from ktesn.kernels.ktesn import KTESN, KTESNOptions
from ktesn.kernels.measurement import MeasurementKernel, measurements_vary
from ktesn.kernels.pair import PairKernel, default_inner_kernel
from ktesn.kernels.parameters import HOW_TO_RUN
from ktesn.kernels.profile import ProfileKernel
from ktesn.kernels.radius import is_zero
from ktesn.kernels.vector import VectorKernel
from ktesn.reservoir.label_vectors import check_label_vectors, look_up, warn_if_unused
from ktesn.trees import Dataset, Forest

Parameters = dict[str, Any]

EXACT: Parameters = {"depth": 2, "epsilon": 0, "counts": "binary", "idf": True, "normalize": True}
# The kinds of pattern, by how each differs from EXACT.
PATTERNS: dict[str, Parameters] = {
    "labels": {"depth": 0},
    "subtrees": {"min_depth": 1},
    "runs": {"min_depth": 1, "along": "preorder"},
    "first words": {"min_depth": 1, "first_word": True, "ordered": True},
}
GRADED: Parameters = {"depth": 2, "epsilon": None, "counts": "sqrt", "normalize": True}

# The patterns together have the weight 1.
WEIGHTS = {"graded": 1.0, "bins": 1.0, "profile": 16.0, "vectors": 1.0, "pair": 8.0}

OF_THE_SUM = HOW_TO_RUN | {"gamma"}
OF_GRADED_MATCHES = frozenset(
    {"n_units", "input_scaling", "sigma", "connectivity", "max_degree", "exponent", "label_vectors"}
)
OF_ONE_PATTERN = frozenset({"min_depth", "along", "first_word"})


class NamedKernel(NamedTuple):
    """A part of the default kernel."""

    kind: str  # a key of PATTERNS or WEIGHTS
    weight: float
    kernel: TreeKernel
    view: str | None = None

    @property
    def name(self) -> str:
        return self.kind if self.view is None else f"{self.view}: {self.kind}"

    def on(self, view: str | None) -> "NamedKernel":
        return self if view is None else self._replace(kernel=self.kernel.on(view), view=view)


def has_vectors_on_nodes(forest: Forest, given: Parameters) -> bool:
    """Whether the nodes have features, or `label_vectors` knows any of their labels."""
    if forest.features is not None:
        return given.get("features", True)
    vectors = check_label_vectors(given.get("label_vectors"))
    labels = () if vectors is None else forest.used_labels()[0]
    return any(look_up(vectors, label) is not None for label in labels)


def may_read_order(forest: Dataset, given: Parameters) -> bool:
    return given.get("ordered", forest.reading is None or forest.reading.sibling_order)


def describes_one_ktesn(given: Parameters) -> bool:
    """Whether the parameters cannot apply to each kind of pattern, as whole subtrees cannot."""
    return given.get("depth", 0) is None or not OF_ONE_PATTERN.isdisjoint(given)


def asks_for_graded(given: Parameters) -> bool:
    if given.get("epsilon") is not None:
        return not is_zero(given["epsilon"])
    return "epsilon" not in given and bool(given.keys() & (OF_GRADED_MATCHES - {"label_vectors"}))


def _pattern_parts(forest: Forest, given: Parameters) -> Iterator[NamedKernel]:
    """Exact matches of each kind of pattern, which share the weight 1."""
    given = {
        k: v for k, v in given.items() if k not in {*OF_GRADED_MATCHES, "epsilon", "random_state"}
    }
    if forest.features is not None:
        given = {"features": False} | given
    kinds = dict(PATTERNS)
    if not may_read_order(forest, given):
        del kinds["runs"]
        kinds["first words"] = kinds["first words"] | {"ordered": False}
    if given.get("depth") == 0:
        kinds = {"labels": kinds["labels"]}
    for kind, own in kinds.items():
        parameters = EXACT | given | own if kind == "labels" else EXACT | own | given
        yield NamedKernel(kind, 1 / len(kinds), KTESN(**parameters))


def _label_parts(forest: Forest, given: Parameters) -> Iterator[NamedKernel]:
    given = {name: value for name, value in given.items() if name != "bins"}
    has_vectors = has_vectors_on_nodes(forest, given) and not is_zero(given.get("epsilon"))
    if asks_for_graded(given) and not has_vectors:
        depth = {"depth": 2} if given.get("parents") or given.get("min_depth") else {}
        yield NamedKernel("graded", 1, KTESN(normalize=True).set_params(**depth | given))
    elif describes_one_ktesn(given):
        yield NamedKernel("subtrees", 1, KTESN(**(GRADED if has_vectors else EXACT) | given))
    else:
        yield from _pattern_parts(forest, given)
        if has_vectors:
            yield NamedKernel("graded", WEIGHTS["graded"], KTESN(**GRADED | given))


def _parts_of_forest(forest: Forest, given: Parameters) -> Iterator[NamedKernel]:
    yield from _label_parts(forest, given)
    if measurements_vary(forest) and given.get("bins", True) is not None:
        own: Parameters = {"depth": 0} if given.get("depth") == 0 else {}
        own |= {name: given[name] for name in given.keys() & {"random_state"}}
        yield NamedKernel("profile", WEIGHTS["profile"], ProfileKernel(**own))
    if forest.measurements.present() and given.get("bins") is not None:
        own = {k: v for k, v in given.items() if k not in OF_GRADED_MATCHES | OF_ONE_PATTERN}
        binned = KTESN(**EXACT).set_params(counts="sqrt", idf=False).set_params(**own)
        yield NamedKernel("bins", WEIGHTS["bins"], binned.set_params(epsilon=0))
    if forest.vectors is not None:
        # Sparse vectors are mostly bags of words, and their cosine keeps the kernel explicit.
        dense = isinstance(forest.vectors, np.ndarray)
        vectors = VectorKernel("rbf") if dense else VectorKernel(normalize=True)
        yield NamedKernel("vectors", WEIGHTS["vectors"], vectors)


def default_parts(trees: Dataset, given: Parameters) -> list[NamedKernel]:
    """The parts that these trees call for. `given` holds parameters of KTESN, which they keep."""
    KTESN(**given)  # which refuses an unknown name
    given = {name: value for name, value in given.items() if name not in OF_THE_SUM}
    if trees.n_ends:
        ordered = may_read_order(trees, given)
        return [NamedKernel(*part) for part in context_parts(trees, ordered, given)]
    forests = trees.forests
    parts = [
        part._replace(weight=part.weight / len(forests)).on(view)
        for view, forest in forests.items()
        for part in _parts_of_forest(forest, given)
    ]
    if len(forests) == 2:
        own = {name: given[name] for name in ("depth", "label_vectors") if name in given}
        inner = default_inner_kernel().set_params(**own)
        parts.append(NamedKernel("pair", WEIGHTS["pair"], PairKernel(inner, normalize=True)))
    return parts


def warn_of_unused_vectors(trees: Dataset, label_vectors: Any) -> None:
    """Warn if the label vectors apply to none of the views."""
    if label_vectors is not None and len(trees) and trees.forests:
        given = {"label_vectors": label_vectors}
        forest = max(trees.forests.values(), key=lambda each: has_vectors_on_nodes(each, given))
        warn_if_unused(label_vectors, forest)


def mean_of(parts: Collection[NamedKernel], **parameters: Any) -> TreeKernel:
    """The weighted mean of the parts. The parameters, such as `gamma`, are those of the whole."""
    total = sum(part.weight for part in parts)
    terms = [(part.weight / total, part.kernel) for part in parts if part.weight]
    return weighted_sum(terms, **parameters)


def _default_kernel(trees: Dataset, given: Parameters, leave_out: Collection[str]) -> TreeKernel:
    parts = default_parts(trees, given)
    if all(part.kind != "graded" for part in parts):
        warn_of_unused_vectors(trees, given.get("label_vectors"))
    parts = [part for part in parts if part.kind not in leave_out] or parts
    of_the_sum = {name: given[name] for name in OF_THE_SUM & given.keys()}
    return mean_of(parts, normalize=given.get("normalize", True), **of_the_sum)


def default_kernel(trees: Any, **parameters: Unpack[KTESNOptions]) -> TreeKernel:
    """The kernel that the estimators use, and `nearest` and `explore` start from, by default.

    It is the mean of four KTESN kernels with exact matches: on labels, on small subtrees, on runs
    of labels in preorder, and on ordered subtrees of each label's first word. It reads no order
    where the format gives that no meaning. It adds a `ProfileKernel` for measurements that vary,
    graded matches for features, a `VectorKernel` for vectors, and a `PairKernel` for two views.
    For `Nodes`, it has exact matches of the labels and of the binned numbers in their contexts.

    Parameters
    ----------
    trees : Forest, Examples, Nodes or sequence of trees
        They decide which parts there are. The kernel is not fitted on them.
    **parameters
        Those of `KTESN`, which then hold for each part, such as ``depth=1``. If they ask for graded
        matches, whole subtrees or one kind of pattern, a single KTESN takes the place of the four.

    Returns
    -------
    kernel
        A weighted sum of kernels, with 1 on its diagonal.

    Examples
    --------
    >>> trees = parse("(a (b) (c))\\n(a (c) (b))")
    >>> default_kernel(trees)(trees).diagonal()
    array([1., 1.])
    """
    return _default_kernel(read_like(trees, None), dict(parameters), ())


class DefaultKernel(Declared):
    """Stands for ``default_kernel(trees, **parameters)`` until an estimator sees the trees.

    It lets ``TreeSVC().set_params(kernel__depth=1)`` reach the default kernel.
    """

    parameters: dict[str, Any]

    def __init__(self, **parameters: Any) -> None:
        self.parameters = parameters

    def check_state(self) -> None:
        self.set_params(**self.parameters)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self.parameters)

    def set_params(self, **parameters: Any) -> "DefaultKernel":
        KTESN().set_params(**parameters)  # which refuses an unknown name
        self.parameters = self.parameters | parameters
        return self

    def __repr__(self) -> str:
        return repr(KTESN(**self.parameters)).replace("KTESN", "DefaultKernel", 1)


def is_default(kernel: Any) -> bool:
    return kernel is None or isinstance(kernel, DefaultKernel)


def kernel_or_default(
    kernel: Any, trees: Dataset, leave_out: Collection[str] = (), **parameters: Any
) -> TreeKernel:
    """The user's kernel, or else the default one with these parameters and without some kinds."""
    if is_default(kernel):
        return _default_kernel(trees, parameters | (kernel.parameters if kernel else {}), leave_out)
    return check_kernel(kernel)


def similarity_kernel(kernel: Any, trees: Dataset, leave_out: Collection[str] = ()) -> TreeKernel:
    """The user's kernel, or else the default one as a measure of how alike two trees are.

    A profile misses the rare labels by which a copy is known, and its ranks hide how far apart two
    numbers lie. So the other parts are multiplied by a `MeasurementKernel` instead.
    """
    product = kernel_or_default(kernel, trees, {"profile", *leave_out})
    if is_default(kernel) and "bins" not in getattr(kernel, "parameters", ()):
        for view, forest in trees.forests.items():
            if forest.measurements.present():
                numbers = MeasurementKernel(**product.how_to_run())
                product = product * (numbers if view is None else numbers.on(view))
    return product
