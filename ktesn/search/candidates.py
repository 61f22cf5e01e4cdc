"""What the automatic models try, and the kernel that each candidate stands for.

A candidate is a dict: the machine's parameters, `gamma`, and the `weights` of the kernel's parts by
their names. Any other entry is a parameter of KTESN that holds for all parts.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ktesn._utils.checks import check_number
from ktesn.kernels import KTESN, PairKernel, TreeKernel
from ktesn.kernels.compose import KernelSum, check_kernel
from ktesn.kernels.default import (
    EXACT,
    PATTERNS,
    NamedKernel,
    default_parts,
    may_read_order,
    mean_of,
)
from ktesn.kernels.parameters import HOW_TO_RUN
from ktesn.trees import Dataset, Forest
from ktesn.trees.rounds import PatternSpec, Rounds

Candidate = dict[str, Any]
Step = Callable[[Candidate], list[Candidate]]  # from the best so far, to the changes to try on it

MACHINE = "C", "alpha", "multi_class", "class_weight"
PENALTIES = [float(f"{digit}e{power}") for power in range(-4, 7) for digit in (1, 3)]
GAMMAS = 0.5, 2
FACTORS = 1 / 8, 8  # by which one part's weight is changed
MOST_WEIGHED = 12  # parts, or groups of them; each costs a few candidates

# Parts that the default kernel lacks, and that the search may add.
DEEP = EXACT | {"min_depth": 3, "depth": 6, "ordered": True}
PAPER = {"epsilon": 1, "exponent": 1, "n_units": 25, "sigma": 10, "max_degree": "typical"}
PAPER_COUNTS = {"ordered": True, "counts": "sqrt", "normalize": True}
SIZES = {"depth": 2, "epsilon": 0}  # not normalised, for a target that grows with the tree
MOST_SUBTREES = 12_000  # the paper's kernel compares all pairs of distinct subtrees


def checked_fixed(fixed: Any, machine: Candidate, has_kernel: bool) -> Candidate:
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
    ordered = may_read_order(forest, given)
    own = {name: given[name] for name in given.keys() - {"bins", "label_vectors"}}
    by_label: Candidate = {} if forest.features is None else {"features": False}
    if given.get("epsilon"):
        return
    if regresses and "normalize" not in given:
        kernel = KTESN(**SIZES | by_label | own | {"epsilon": 0})
        mean_diagonal = max(float(np.mean(kernel.diagonal(forest))), 1)
        yield NamedKernel("sizes", 0, kernel * (1 / mean_diagonal))
    if given.keys() & {"depth", "min_depth", "along", "first_word", "parents"}:
        return
    yield NamedKernel("deep subtrees", 0, KTESN(**DEEP | {"ordered": ordered} | by_label | own))
    if "epsilon" not in given:
        paper = PAPER | PAPER_COUNTS | {"ordered": ordered} | by_label | own
        yield NamedKernel("reservoir", 0, KTESN(**paper))


def _is_affordable(part: NamedKernel, trees: Dataset) -> bool:
    if part.kind != "reservoir":
        return True
    forest = trees.forests[part.view]
    forest = forest[np.unique(forest.equal_groups((), True), return_index=True)[1]]
    if len(forest) > MOST_SUBTREES or forest.sizes.sum() > 20 * MOST_SUBTREES:
        return False
    return Rounds(forest, PatternSpec(None, False, True)).bounds[-1] <= MOST_SUBTREES


@dataclass
class SearchSpace:
    """The candidates for one training set."""

    trees: Dataset
    sample: Dataset  # on which the candidates are compared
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
            symmetric = PairKernel(**part.kernel.get_params(deep=False) | {"symmetric": True})
            parts.append(NamedKernel("symmetric pair", 0, symmetric))
        if self.linear:
            return [part for part in parts if part.kind != "reservoir"]
        return [part for part in parts if _is_affordable(part, self.trees)]

    def first(self, machine: Candidate) -> Candidate:
        """The default kernel, or the user's as it was given."""
        gamma = self.kernel.gamma if isinstance(self.kernel, KernelSum) else None
        candidate = machine | {"gamma": gamma} | self.fixed
        parts = self.parts(candidate)
        weights = candidate.get("weights") or {n: p.weight for n, p in parts.items() if p.weight}
        for name, weight in weights.items():
            if name not in parts:
                raise ValueError(f"the kernel has no part {name!r}; it has: {', '.join(parts)}")
            check_number(f"the weight of {name}", weight, least=0)
        return candidate | {"weights": dict(weights)}

    def without_structure(self, candidate: Candidate) -> Candidate:
        """The control: the same machine and inputs, with each tree as a bag of its nodes."""
        of_structure = "weights", "min_depth", "along", "parents"
        bag = {name: value for name, value in candidate.items() if name not in of_structure}
        bag |= {"depth": 0}
        parts, chosen = self.parts(bag), candidate["weights"]
        weights = {name: chosen.get(name, part.weight) for name, part in parts.items()}
        weights |= {name: part.weight for name, part in parts.items() if part.kind == "labels"}
        return bag | {"weights": {name: weight for name, weight in weights.items() if weight}}

    def kernel_of(self, candidate: Candidate, **how_to_run: Any) -> TreeKernel:
        parts = self.parts(candidate)
        chosen = [parts[name]._replace(weight=w) for name, w in candidate["weights"].items()]
        normalize = isinstance(self.kernel, KernelSum) and self.kernel.normalize and not self.linear
        return mean_of(chosen, gamma=candidate["gamma"], normalize=normalize, **how_to_run)

    def weight_steps(self, first: Candidate) -> list[Step]:
        """A step for each part. The four kinds of pattern in a view are weighed as one."""
        groups: dict[Any, list[str]] = {}
        for name, part in self.parts(first).items():
            kind = "patterns" if part.kind in PATTERNS else part.kind
            groups.setdefault((part.view, kind), []).append(name)
        by_weight = sorted(groups.values(), key=lambda names: names[0] not in first["weights"])
        return [_WeightStep(names) for names in by_weight[:MOST_WEIGHED]]


def next_penalties(best: Candidate) -> list[Candidate]:
    """The next lower and the next higher value of C or alpha."""
    name = "C" if "C" in best else "alpha"
    value = check_number(name, best[name])
    lower = [each for each in PENALTIES if each < value / 2][-1:]
    higher = [each for each in PENALTIES if each > value * 2][:1]
    return [{name: each} for each in lower + higher]


def gaussians(best: Candidate) -> list[Candidate]:
    return [{"gamma": gamma} for gamma in GAMMAS]


@dataclass
class _WeightStep:
    """Gives some parts less weight, more, or all of it. Absent ones are added at a third."""

    names: list[str]

    def __call__(self, best: Candidate) -> list[Candidate]:
        own = {name: weight for name, weight in best["weights"].items() if name in self.names}
        others = {name: weight for name, weight in best["weights"].items() if name not in own}
        if not others:
            return []
        if not own:
            own = dict.fromkeys(self.names, sum(others.values()) / len(self.names) / 2)
            return [{"weights": others | own}]
        scaled = [{name: factor * weight for name, weight in own.items()} for factor in FACTORS]
        return [{"weights": weights} for weights in (own, *(others | each for each in scaled))]
