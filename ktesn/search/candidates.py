"""What the automatic models try, and the kernel that each candidate stands for.

A candidate is a dict: the machine's parameters, `gamma`, and the `weights` of the kernel's parts by
their names. Any other entry is a parameter of KTESN that holds for all parts.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ktesn._utils.checks import check_number
from ktesn.kernels import KTESN, PairKernel, ProfileKernel, TreeKernel, VectorKernel
from ktesn.kernels.compose import KernelSum, check_kernel
from ktesn.kernels.default import (
    EXACT,
    PATTERNS,
    NamedKernel,
    default_parts,
    has_vectors_on_nodes,
    may_read_order,
    mean_of,
)
from ktesn.kernels.default_contexts import GROUPS
from ktesn.kernels.parameters import HOW_TO_RUN
from ktesn.kernels.profile.derived import DerivedMeasurements
from ktesn.trees import Dataset, Forest
from ktesn.trees.columns import INPUTS
from ktesn.trees.rounds import PatternSpec, Rounds

Candidate = dict[str, Any]
Step = Callable[[Candidate], list[Candidate]]  # from the best so far, to the changes to try on it

MACHINE = "C", "alpha", "multi_class", "class_weight", "log_targets", "trend_targets"
PENALTIES = [float(f"{digit}e{power}") for power in range(-4, 7) for digit in (1, 3)]
GAMMAS = None, 0.5, 2
PAIR_GAMMA = 2  # a relation between two nodes mostly needs several of its patterns at once
FACTORS = 1 / 8, 8  # by which one part's weight is changed
WITHOUT_SUBTREES = "vectors", "linear vectors", "rbf vectors", "features"
MOST_WEIGHT_STEPS = 16  # each costs up to three candidates

# Parts that the default kernel lacks, and that the search may add.
DEEP: Candidate = EXACT | {"min_depth": 3, "depth": 6}
GRADED: Candidate = {"exponent": 1, "counts": "sqrt", "normalize": True}
PAPER: Candidate = GRADED | {"epsilon": 1, "n_units": 25, "sigma": 10, "max_degree": "typical"}
BROAD: Candidate = GRADED | {
    "epsilon": "100%",
    "n_units": 32,
    "sigma": 0.5,
    "depth": 1,
}
SIZES: Candidate = {"depth": 2, "epsilon": 0}  # unnormalised, for targets that grow with the tree
MOST_NODES = 2**18  # of the distinct trees in the sample, for deep subtrees to be tried
MOST_SUBTREES = 12_000  # graded matches compare all pairs of distinct subtrees


def checked_fixed(fixed: Any, machine: Collection[str], has_kernel: bool) -> Candidate:
    """The parameters that the user keeps out of the search."""
    if not isinstance(fixed, Mapping | None):
        raise ValueError(f'fixed must be a dict, such as {{"depth": 2}}, not {fixed!r}')
    of_ktesn = KTESN().get_params().keys() - HOW_TO_RUN - {"label_vectors"}
    known = sorted({*machine, "gamma", "weights", *(() if has_kernel else of_ktesn)})
    for name in fixed or ():
        if name not in known:
            raise ValueError(f"{name!r} cannot be fixed; these can: {', '.join(known)}")
    return dict(fixed or {})


def machine_of(candidate: Candidate) -> Candidate:
    return {name: value for name, value in candidate.items() if name in MACHINE}


def _added_parts(forest: Forest, given: Candidate, regresses: bool) -> Iterator[NamedKernel]:
    """Each with the weight 0, and only where it does not contradict what is fixed."""
    if forest.vectors is not None:
        kind: Any = "linear" if isinstance(forest.vectors, np.ndarray) else "rbf"
        yield NamedKernel(f"{kind} vectors", 0, VectorKernel(kind, normalize=True))
    own: Candidate = {name: value for name, value in given.items() if name != "bins"}
    if has_vectors_on_nodes(forest, given) and "epsilon" not in given:
        yield NamedKernel("broadly graded", 0, KTESN(**BROAD | own))
    if given.get("epsilon"):
        return
    own.pop("label_vectors", None)
    if forest.features is not None:
        own["features"] = False
    if regresses and "normalize" not in given:
        kernel = KTESN(**SIZES | own).set_params(epsilon=0)
        mean_diagonal = max(float(np.mean(kernel.diagonal(forest))), 1)
        yield NamedKernel("sizes", 0, kernel * (1 / mean_diagonal))
    if given.keys().isdisjoint({"depth", "min_depth", "along", "first_word", "parents"}):
        own["ordered"] = may_read_order(forest, given)
        yield NamedKernel("deep subtrees", 0, KTESN(**DEEP | own))
        if "epsilon" not in given:
            yield NamedKernel("reservoir", 0, KTESN(**PAPER | own))


def _n_subtrees(forest: Forest) -> float:
    """The number of distinct subtrees, or infinity where it is surely too large."""
    distinct = forest[np.unique(forest.equal_groups(INPUTS, True), return_index=True)[1]]
    if len(distinct) > MOST_SUBTREES or distinct.sizes.sum() > MOST_NODES:
        return np.inf
    return Rounds(distinct, PatternSpec(None, False, True)).bounds[-1]


@dataclass
class SearchSpace:
    """The candidates for one training set."""

    trees: Dataset
    sample: Dataset  # the distinct trees on which the candidates are compared
    kernel: TreeKernel | None  # the user's own
    fixed: Candidate
    shared: Candidate  # parameters of KTESN that are no part of a candidate, such as the seed
    regresses: bool
    linear: bool  # whether the choice will be trained on features
    _parts: dict[str, dict[str, NamedKernel]] = field(default_factory=dict)

    def parts(self, candidate: Candidate) -> dict[str, NamedKernel]:
        """The parts that the candidate's weights refer to."""
        given = {k: v for k, v in candidate.items() if k not in (*MACHINE, "gamma", "weights")}
        key = repr(sorted(given.items()))
        if key not in self._parts:
            is_users = self.kernel is not None and not given
            parts = self._users_parts() if is_users else self._default_parts(given | self.shared)
            self._parts[key] = {part.name: part for part in parts}
        return self._parts[key]

    def _users_parts(self) -> list[NamedKernel]:
        kernel = check_kernel(self.kernel)
        terms = kernel.inner_summands() if isinstance(kernel, KernelSum) else [(1, kernel)]
        return [NamedKernel(f"k{number}", *term) for number, term in enumerate(terms, 1)]

    def _default_parts(self, given: Candidate) -> list[NamedKernel]:
        parts = default_parts(self.trees, given)
        for view, forest in self.sample.forests.items():
            parts += [part.on(view) for part in _added_parts(forest, given, self.regresses)]
        for part in [each for each in parts if isinstance(each.kernel, PairKernel)]:
            symmetric = copy(part.kernel).set_params(symmetric=True)
            parts.append(NamedKernel("symmetric pair", 0, symmetric))
        for part in [each for each in parts if each.kind == "profile" and given.get("depth") != 0]:
            # Where sums from the root say nothing, their columns only blur the others.
            if DerivedMeasurements.fit(self.sample.forests[part.view], structured=True).summed:
                simple = ProfileKernel(derive=False, random_state=given.get("random_state", 0))
                parts.append(NamedKernel("simple profile", 0, simple).on(part.view))
        return [part for part in parts if self._is_affordable(part)]

    def _is_affordable(self, part: NamedKernel) -> bool:
        """Whether a part is cheap enough to try. The work is counted, so that results repeat."""
        if part.name in self.fixed.get("weights", ()):
            return True
        if part.kind == "reservoir":
            return not self.linear and _n_subtrees(self.trees.forests[part.view]) <= MOST_SUBTREES
        if part.kind == "broadly graded":
            return _n_subtrees(self.trees.forests[part.view]) <= MOST_SUBTREES
        return part.kind != "deep subtrees" or int(self.sample.sizes.sum()) <= MOST_NODES

    def first(self, machine: Candidate) -> Candidate:
        """The default kernel, or the user's as it was given."""
        gamma = self.kernel.gamma if isinstance(self.kernel, KernelSum) else None
        if self.kernel is None and self.trees.n_ends == 2:
            gamma = PAIR_GAMMA
        candidate: Candidate = machine | {"gamma": gamma} | self.fixed
        parts = self.parts(candidate)
        if "weights" not in candidate:
            weights = {name: part.weight for name, part in parts.items()}
            return candidate | {"weights": _as_fractions(weights)}
        if not isinstance(candidate["weights"], Mapping) or not any(candidate["weights"].values()):
            raise ValueError(f"weights must be a dict that weighs some of: {', '.join(parts)}")
        for name, weight in candidate["weights"].items():
            if name not in parts:
                raise ValueError(f"the kernel has no part {name!r}; it has: {', '.join(parts)}")
            check_number(f"the weight of {name}", weight, least=0)
        return candidate

    def without_structure(self, candidate: Candidate) -> Candidate:
        """The control: the same machine and inputs, with each tree as a bag of its nodes."""
        of_structure = "weights", "min_depth", "along", "parents"
        bag = {name: value for name, value in candidate.items() if name not in of_structure}
        bag |= {"depth": 0}
        weights = {name: part.weight for name, part in self.parts(bag).items()}
        return bag | {"weights": _as_fractions(weights)}

    def kernel_of(self, candidate: Candidate, **how_to_run: Any) -> TreeKernel:
        parts = self.parts(candidate)
        chosen = [parts[name]._replace(weight=w) for name, w in candidate["weights"].items()]
        normalize = isinstance(self.kernel, KernelSum) and self.kernel.normalize and not self.linear
        return mean_of(chosen, gamma=candidate["gamma"], normalize=normalize, **how_to_run)

    def weight_steps(self, first: Candidate) -> list[Step]:
        """A step for each part. The four kinds of pattern in a view are weighed as one."""
        parts = self.parts(first)

        def step(names: list[str]) -> Step:
            # A little of the default kernel's subtrees always stays, to explain predictions by.
            explains = self.kernel is not None or parts[names[0]].kind not in WITHOUT_SUBTREES
            # A trend may read any view, and the model is given only those that its kernel reads.
            keeps_views = "trend_targets" in first and len(self.trees.forests) > 1
            return _WeightStep(names, 0 if explains and not keeps_views else 1 / 64)

        groups: dict[Any, list[str]] = {}
        for name, part in parts.items():
            kind = "patterns" if part.kind in PATTERNS else GROUPS.get(part.kind, part.kind)
            groups.setdefault((part.view, kind), []).append(name)
        present = [names for names in groups.values() if names[0] in first["weights"]]
        absent = [names for names in groups.values() if names not in present]
        steps: list[Step] = [step(names) for names in present]
        for names in absent:
            steps += [step(names)] * 2  # to add them, and then to weigh them
        return steps[:MOST_WEIGHT_STEPS]


def next_penalties(best: Candidate) -> list[Candidate]:
    """The next lower and the next higher value of C or alpha."""
    name = "C" if "C" in best else "alpha"
    value = check_number(name, best[name])
    lower = [each for each in PENALTIES if each < value / 2][-1:]
    higher = [each for each in PENALTIES if each > value * 2][:1]
    return [{name: each} for each in lower + higher]


def next_gammas(best: Candidate) -> list[Candidate]:
    place = GAMMAS.index(best["gamma"]) if best["gamma"] in GAMMAS else 1
    return [{"gamma": gamma} for gamma in GAMMAS[max(0, place - 1) : place + 2]]


REPEATED = next_penalties, next_gammas


def counted_labels(best: Candidate) -> list[Candidate]:
    """For a bag of labels, how often each occurs is all that is left of a tree's shape."""
    return [{"counts": "sqrt"}] if best.get("depth") == 0 else []


@dataclass
class _WeightStep:
    """Gives some parts less weight, more, or all of it. Absent ones are added at a third."""

    names: list[str]
    rest: float  # the factor for all other parts, when these get all the weight

    def __call__(self, best: Candidate) -> list[Candidate]:
        own = {name: weight for name, weight in best["weights"].items() if name in self.names}
        others = {name: weight for name, weight in best["weights"].items() if name not in own}
        if not others:
            return []
        if not own:
            own = dict.fromkeys(self.names, sum(others.values()) / len(self.names) / 2)
            return [{"weights": _as_fractions(others | own)}]
        scaled = [{name: factor * weight for name, weight in own.items()} for factor in FACTORS]
        alone = {name: self.rest * weight for name, weight in others.items()} | own
        tried = [alone, *(best["weights"] | each for each in scaled)]
        return [{"weights": _as_fractions(weights)} for weights in tried]


def _as_fractions(weights: dict[str, float]) -> dict[str, float]:
    """Rounded, so that they read well and equal mixtures are scored once."""
    total = sum(weights.values())
    return {name: float(f"{weight / total:.3g}") for name, weight in weights.items() if weight}
