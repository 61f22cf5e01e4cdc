"""A setting describes a model: the terms of its kernel, and the parameters of its machine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import reduce
from typing import Any, ClassVar, Self

from ktesn.engine import KernelParameters
from ktesn.kernels import KTESN, TreeKernel, VectorKernel
from ktesn.kernels.pairs import FOR_PAIRS, PairKernel
from ktesn.kernels.profile import ProfileKernel
from ktesn.learn.search import work
from ktesn.trees import Forest

Parameters = dict[str, Any]

MACHINE = "C", "multi_class", "alpha"
OF_VECTORS = "vector_kernel", "vector_weight", "vector_gamma", "vector_combine"
DEFAULTS = {field.name: field.default for field in fields(KernelParameters)}
OF_THE_ESTIMATOR = "dtype", "n_jobs", "progress", "label_vectors"


def checked_fixed(fixed: Any, machine: tuple[str, ...]) -> Parameters:
    """The parameters that a user keeps out of the search."""
    if not isinstance(fixed, Mapping | None):
        raise ValueError(f'fixed must be a dict, such as {{"depth": 2}}, not {fixed!r}')
    known = [name for name in (*DEFAULTS, *machine, *OF_VECTORS) if name not in OF_THE_ESTIMATOR]
    for name in fixed or ():
        if name not in known:
            raise ValueError(f"{name!r} cannot be fixed; these can: {', '.join(known)}")
    return dict(fixed or {})


def _only(names: Any, parameters: Parameters) -> Parameters:
    return {name: value for name, value in parameters.items() if name in names}


@dataclass(frozen=True)
class Term(ABC):
    """One kernel of a sum. If it is a `product`, it multiplies the terms before it instead."""

    kind: ClassVar[type[TreeKernel]]
    gammas: ClassVar[tuple[float | None, ...]] = ()  # that are worth a try
    parameters: Parameters
    view: str | None = None
    weight: float = 1
    product: bool = False

    def __or__(self, changes: Parameters) -> Self:
        return replace(self, parameters=self.parameters | changes)

    @property
    def grows_with_size(self) -> bool:
        return not self.parameters.get("normalize", True)

    @abstractmethod
    def held_to(self, fixed: Parameters) -> Self:
        """The nearest term that is valid and keeps what is fixed."""

    @property
    def plain(self) -> str:
        """The same for terms that share a matrix."""
        dear = _only(self.parameters.keys() - {"gamma", "normalize"}, self.parameters)
        return repr((self.kind, self.view, sorted(dear.items())))

    def cost(self, trees: Forest) -> float:
        """The work of making that matrix."""
        return work.NODE * float(trees.sizes.sum())

    def _plain_kernel(self, label_vectors: Any) -> TreeKernel:
        return self.kind(**self.parameters)

    def kernel(self, label_vectors: Any, n_jobs: int | None) -> TreeKernel:
        kernel = self._plain_kernel(label_vectors).set_params(n_jobs=n_jobs)
        kernel = kernel if self.view is None else kernel.on(self.view)
        return kernel if self.weight == 1 else kernel * self.weight

    def as_dict(self) -> Parameters:
        own = {"kernel": self.kind.__name__, "view": self.view, "product": self.product}
        own = {name: value for name, value in own.items() if value not in (None, False, "KTESN")}
        return own | self.parameters


class Subtrees(Term):
    kind, gammas = KTESN, (None, 0.5, 1, 2, 4)

    def held_to(self, fixed: Parameters) -> Self:
        fixed = _only(DEFAULTS, fixed)
        own = self.parameters | fixed
        if own["depth"] is None and own["parents"]:
            own |= {"depth": 2} if "parents" in fixed else {"parents": False}
        if not own["normalize"]:
            own |= {"gamma": None}  # which would normalise
        return self | own | fixed

    def cost(self, trees: Forest) -> float:
        whole = self.parameters["epsilon"] != 0 and self.parameters["depth"] is None
        return super().cost(trees) + (
            work.of_states(KTESN(**self.parameters), trees) if whole else 0
        )

    def _plain_kernel(self, label_vectors: Any) -> TreeKernel:
        # Only terms that are meant for vectors read the nodes' features, and only those take these.
        graded = self.parameters["epsilon"] != 0 and self.parameters.get("features", True)
        return KTESN(**self.parameters, label_vectors=label_vectors if graded else None)


class Profiles(Term):
    kind, gammas = ProfileKernel, (0.3, 0.8, 2)

    def held_to(self, fixed: Parameters) -> Self:
        """KTESN's depth means something else, but for 0, which ignores structure in both."""
        return self | ({"depth": 0} if fixed.get("depth") == 0 else {})


class Pairs(Term):
    """Its `depth` is that of the inner kernel, which takes the label vectors if `graded`."""

    kind = PairKernel

    def held_to(self, fixed: Parameters) -> Self:
        return self | ({} if fixed.get("depth") is None else {"depth": fixed["depth"]})

    def _plain_kernel(self, label_vectors: Any) -> TreeKernel:
        own = self.parameters
        vectors = label_vectors if own["graded"] else None
        inner = KTESN().set_params(**FOR_PAIRS | {"depth": own["depth"]}, label_vectors=vectors)
        return PairKernel(inner, symmetric=own["symmetric"])


class Vectors(Term):
    kind = VectorKernel

    def held_to(self, fixed: Parameters) -> Self:
        product = fixed.get("vector_combine") == "product"
        weight = fixed.get("vector_weight", 1 if product else self.weight)
        own = {"gamma": fixed.get("vector_gamma")} | _only(["normalize"], fixed)
        return replace(self | own, weight=weight, product=product)


@dataclass(frozen=True)
class Setting:
    terms: tuple[Term, ...]
    machine: Parameters

    def __getitem__(self, name: str) -> Any:
        """A parameter of the machine, or of the first term."""
        return (self.machine if name in MACHINE else self.terms[0].parameters)[name]

    def __or__(self, changes: Parameters) -> "Setting":
        of_term = _only(changes.keys() - set(MACHINE), changes)
        terms = self.terms[0] | of_term, *self.terms[1:]
        return Setting(terms, self.machine | _only(MACHINE, changes))

    def held_to(self, fixed: Parameters) -> "Setting":
        terms = tuple(term.held_to(fixed) for term in self.terms)
        return Setting(terms, self.machine | _only(self.machine, fixed))

    def kernel(self, label_vectors: Any, n_jobs: int | None) -> TreeKernel:
        def join(kernel: TreeKernel, term: Term) -> TreeKernel:
            added = term.kernel(label_vectors, n_jobs)
            return kernel * added if term.product else kernel + added

        return reduce(join, self.terms[1:], self.terms[0].kernel(label_vectors, n_jobs))

    def as_dict(self) -> Parameters:
        """As users see it in `best_params_`, and as model files hold it."""
        first, *others = self.terms
        if not any(term.product for term in others):  # users look for a KTESN's parameters first
            first, *others = sorted(self.terms, key=lambda term: term.kind is not KTESN)
        own = ({} if first.weight == 1 else {"weight": first.weight}) | first.as_dict()
        added = [{"weight": term.weight} | term.as_dict() for term in others]
        return self.machine | own | ({"added": added} if added else {})


def spelled(setting: Parameters) -> list[str]:
    """The kernel of a `Setting.as_dict` as code, a term a line."""

    def code(term: Parameters) -> str:
        name, skipped = (
            term.get("kernel", "KTESN"),
            ("kernel", "view", "weight", "product", "added"),
        )
        defaults = {"gamma": None} if "kernel" in term else DEFAULTS
        shown = (
            f"{key}={value!r}"
            for key, value in term.items()
            if key not in (*skipped, *MACHINE) and value != defaults.get(key, ...)
        )
        if name == "PairKernel":
            inner = f"depth={term['depth']}, epsilon=0, counts='sqrt', idf=True"
            inner += ", label_vectors=..." * bool(term["graded"])
            return f"PairKernel(KTESN({inner}), symmetric={term['symmetric']})"
        return f"{name}({', '.join(shown)})" + (f".on({term['view']!r})" if "view" in term else "")

    return [(f"{setting['weight']:g} * " if "weight" in setting else "") + code(setting)] + [
        f"{'*' if term.get('product') else '+'} {term['weight']:g} * {code(term)}"
        for term in setting.get("added", ())
    ]
