"""Tuning one kind of kernel. A stage moves along one parameter at a time while that helps."""

from dataclasses import replace

from ktesn.learn.search import work
from ktesn.learn.search.climbing import Climber, best_of
from ktesn.learn.search.settings import OF_VECTORS, Profiles, Setting, Subtrees, Vectors
from ktesn.learn.search.trials import LEAST_TREES, Trial

SIZED = {"normalize": False, "counts": "all", "idf": False}
DEPTHS, DEEP = (0, 1, 2, 3, 4, 6, 9), 6
SIGMAS = 1, 3, 10, 30
EPSILONS = 0.3, 1, 2, 3
# The cost of graded matches grows with the square of the number of distinct subtrees.
FEW_SUBTREES, MANY_SUBTREES = 8_000, 40_000
SCREENING = 0.5  # of the stage's work, the most that finding out whether it helps may take


def gaussian(climber: Climber, current: Trial) -> Trial:
    best = climber.along(current, "gamma", 1)
    return best if best is current else climber.walk(best, "gamma", Subtrees.gammas)


def _machine(climber: Climber, current: Trial) -> Trial:
    task = climber.trials.task
    if not task.classifies:
        return climber.settle(current)
    return climber.along(current, "multi_class", "ovr") if len(task.sampler.counts) > 2 else current


def _exact(climber: Climber, start: Setting) -> Trial:
    best = climber.attempt(start)
    shallow = _machine(climber, climber.attempt(start | {"depth": 1}))
    best = best_of(best, climber.walk(climber.along(shallow, "depth", 2, 3), "depth", DEPTHS[1:]))
    # Order and depth may each be useless without the other, so they are also tried together.
    depth = max(2, best.setting["depth"] or 0)
    best = climber.choose(best, {"ordered": True, "depth": depth}, {"ordered": True, "depth": DEEP})
    binary = climber.along(best, "counts", "binary")
    counted = climber.along(best, "counts", "sqrt", "all") if binary is best else binary
    best = gaussian(climber, climber.flip(climber.flip(counted, "idf"), "parents"))
    if best is not counted or best.setting["ordered"]:  # those change which depth is best
        best = climber.walk(best, "depth", DEPTHS)
    return best


def exact(climber: Climber, start: Setting) -> Trial:
    """Exact matches between labels. For regression, a target may well grow with the tree."""
    best = _exact(climber, start)
    if climber.trials.task.classifies:
        return best
    sized = climber.settle(climber.attempt(best.setting | SIZED))
    return best_of(sized, _exact(climber, start | SIZED)) if sized.mean > best.mean else best


def _n_subtrees(climber: Climber, setting: Setting) -> int:
    return work.n_subtrees(climber.trials.trees(setting.terms[0].view))


def _within(climber: Climber, setting: Setting, n_subtrees: int) -> Climber:
    count = len(climber.trials.rows) * n_subtrees // _n_subtrees(climber, setting)
    return climber.on(max(LEAST_TREES, count))


def states(climber: Climber, rival: Trial, start: Setting, patient: bool) -> list[Trial]:
    """The paper's kernel at its best, and with a second sigma; nothing if it shows no promise."""
    start = start | {"gamma": rival.setting["gamma"]}
    shots = [{"ordered": True, "sigma": 3}, {"ordered": True, "sigma": 10}, {"sigma": 10}]
    screen = _within(climber, start, MANY_SUBTREES if patient else FEW_SUBTREES)
    dearest = screen.trials.cost((start | shots[0]).held_to(climber.fixed))
    shrinking = SCREENING * (climber.limit - climber.trials.task.spent) / (len(shots) * dearest)
    if (count := int(len(screen.trials.rows) * shrinking**0.5)) < min(
        LEAST_TREES, len(screen.trials.rows)
    ):
        return []
    screen = screen.on(count)
    rival = screen.attempt(rival.setting)
    best = best_of(*(screen.attempt(start | shot) for shot in shots))
    if not best_of(best, screen.add(rival, best.setting.terms[0])).clearly_beats(rival):
        return []
    # Enough is kept back to try the result on the whole sample.
    screen = screen._replace(limit=climber.limit - climber.trials.cost(best.setting))
    best = screen.walk(screen.walk(best, "epsilon", EPSILONS), "sigma", SIGMAS)
    best = climber.walk(climber.attempt(best.setting), "gamma", Subtrees.gammas)
    second = climber.attempt(best.setting | {"sigma": 3 if best.setting["sigma"] >= 10 else 10})
    return [trial for trial in (best, second) if trial.was_scored]


def near(climber: Climber, start: Setting) -> Trial:
    """Graded matches between the vectors of labels, or between the features of nodes."""
    small = _within(climber, start, MANY_SUBTREES)
    best = best_of(*(small.attempt(start | {"depth": depth}) for depth in (0, 1, 2)))
    if _n_subtrees(small, start) <= FEW_SUBTREES:
        best = small.along(best, "epsilon", "10%", "50%", "100%")
    return climber.attempt(gaussian(small, small.flip(best, "idf")).setting)


def measured(climber: Climber, start: Setting) -> Trial:
    """A profile, and subtrees with bins, which at first count for little."""
    best = climber.walk(climber.settle(climber.attempt(start)), "gamma", Profiles.gammas)
    profile, binned = best.setting.terms
    heavy = replace(binned, weight=2)
    sums = (profile, heavy), (profile, heavy | {"bins": 4}), (replace(binned, weight=1),)
    others = (climber.attempt(Setting(terms, best.setting.machine)) for terms in sums)
    return climber.settle(climber.better(best, *others))


def paired(climber: Climber, start: Setting) -> Trial:
    """Pairs whose order counts, or does not, or both at once."""
    both = climber.attempt(start), climber.attempt(start | {"symmetric": True})
    best = best_of(*both)
    terms = tuple(each.setting.terms[0] for each in both)
    best = climber.better(best, climber.attempt(Setting(terms, best.setting.machine)))
    if start["graded"]:
        best = climber.flip(best, "graded")
    return climber.settle(best)


def with_vectors(climber: Climber, best: Trial, view: str | None) -> Trial:
    fixed = climber.fixed
    kinds = ["rbf"] if fixed.get("vector_gamma") else ["rbf", "linear"]
    kinds = [fixed["vector_kernel"]] if fixed.get("vector_kernel") else kinds
    terms = (Vectors({"kind": kind, "normalize": True}, view) for kind in kinds)
    combined = best_of(*(climber.add(best, term, 0.5) for term in terms))
    return combined if any(map(fixed.get, OF_VECTORS)) else climber.better(best, combined)
