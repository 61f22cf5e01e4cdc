"""Which settings to try. The search moves along one parameter at a time while that helps.

Exact matches are cheap, so they are tuned first. Graded matches are tuned only where they show
promise, or where labels are vectors. Last, the best of each kind are added up.
"""

from scipy.sparse import issparse

from ktesn.learn.search.climbing import Climber, best_of
from ktesn.learn.search.settings import DEFAULTS, OF_VECTORS, Setting, lead_of, machine_of
from ktesn.learn.search.trials import Trial

BAG = {"depth": 0, "epsilon": 0, "ordered": False, "parents": False}
EXACT = BAG | {"counts": "sqrt", "idf": False, "gamma": None, "normalize": True}
SIZED = {"normalize": False, "counts": "all", "idf": False}
STATES = EXACT | {"depth": None, "epsilon": 1, "n_units": 25, "max_degree": "typical"}
NEAR = EXACT | {"epsilon": "auto", "n_units": 64, "sigma": 0.5}

DEPTHS, DEEP = (0, 1, 2, 3, 4, 6, 9), 6
GAMMAS = None, 0.5, 1, 2, 4
SIGMAS = 1, 3, 10, 30
EPSILONS = 0.3, 1, 2, 3
MOST_PAIRED = 300  # classes for which a machine for each pair is tried
# The cost of graded matches grows with the square of the number of distinct subtrees.
FEW_SUBTREES, MANY_SUBTREES = 8_000, 40_000


def _gamma(climber: Climber, current: Trial) -> Trial:
    best = climber.along(current, "gamma", 1)
    return best if best is current else climber.walk(best, "gamma", GAMMAS)


def _exact(climber: Climber, start: Setting) -> Trial:
    task, best = climber.trials.task, climber.attempt(start)
    shallow = climber.attempt(start | {"depth": 1})
    if not task.classifies:
        shallow = climber.settle(shallow)
    elif len(task.sampler.counts) > 2:
        shallow = climber.along(shallow, "multi_class", "ovr")
    best = best_of(best, climber.walk(climber.along(shallow, "depth", 2, 3), "depth", DEPTHS[1:]))
    # Order and depth may each be useless without the other, so they are also tried together.
    depth = max(2, best.setting["depth"] or 0)
    best = climber.choose(best, {"ordered": True, "depth": depth}, {"ordered": True, "depth": DEEP})
    binary = climber.along(best, "counts", "binary")
    counted = climber.along(best, "counts", "sqrt", "all") if binary is best else binary
    best = _gamma(climber, climber.flip(climber.flip(counted, "idf"), "parents"))
    if best is not counted or best.setting["ordered"]:  # those change which depth is best
        best = climber.walk(best, "depth", DEPTHS)
    return best


def _states(climber: Climber, exact: Trial, start: Setting, n_subtrees: int) -> list[Trial]:
    """The paper's kernel at its best, and with a second sigma; nothing if it shows no promise."""
    start = start | {"gamma": exact.setting["gamma"]}
    screen = climber.within(n_subtrees)
    shots = [{"ordered": True, "sigma": 3}, {"ordered": True, "sigma": 10}, {"sigma": 10}]
    rival = screen.attempt(exact.setting)
    best = best_of(*(screen.attempt(start | shot) for shot in shots))
    if not best_of(best, screen.add(rival, lead_of(best.setting))).clearly_beats(rival):
        return []
    best = screen.walk(screen.walk(best, "epsilon", EPSILONS), "sigma", SIGMAS)
    best = climber.walk(climber.attempt(best.setting), "gamma", GAMMAS)
    second = best.setting | {"sigma": 3 if best.setting["sigma"] >= 10 else 10}
    return [best, climber.attempt(second)]


def _near(climber: Climber, start: Setting) -> Trial:
    """Graded matches between the vectors of labels, or between the features of nodes."""
    small = climber.within(MANY_SUBTREES)
    best = best_of(*(small.attempt(start | {"depth": depth}) for depth in (0, 1, 2)))
    if small.trials.n_subtrees <= FEW_SUBTREES:
        best = small.along(best, "epsilon", "10%", "50%", "100%")
    return climber.attempt(_gamma(small, small.flip(best, "idf")).setting)


def _with_vectors(climber: Climber, best: Trial, linear: bool) -> Trial:
    fixed = {name.removeprefix("vector_"): climber.fixed.get(name) for name in OF_VECTORS}
    term = {"normalize": climber.fixed.get("normalize", True)}
    if fixed["combine"] == "product":
        term |= {"product": True, "weight": 1}
    term |= {name: fixed[name] for name in ("gamma", "weight") if fixed[name] is not None}
    kinds = ["linear"] if linear else ["rbf", "linear"]
    if fixed["kernel"] or fixed["gamma"]:
        kinds = [fixed["kernel"] or "rbf"]
    combined = best_of(*(climber.add(best, {"kind": kind} | term, 0.5) for kind in kinds))
    return combined if any(fixed.values()) else best_of(best, combined)


def _bag_of_labels(climber: Climber, exact: Trial, by_label: Setting) -> Trial:
    """The control. It gets the options that helped the exact kernel, so as not to flatter that."""
    control = climber._replace(fixed=climber.fixed | BAG | by_label)
    return control.settle(control.walk(control.attempt(exact.setting), "gamma", GAMMAS))


def search(climber: Climber, seed: int, linear: bool) -> tuple[Trial, Trial]:
    """The best setting, and the best bag of labels. If `linear`, vectors enter linearly."""
    task = climber.trials.task
    near = task.forest.features is not None or task.label_vectors is not None
    by_label = {"features": False} if near else {}
    seeded = {} if seed == DEFAULTS["random_state"] else {"random_state": seed}

    # A fixed radius makes even the first stage graded, and then it takes the vectors.
    start = climber.machine.start | EXACT | (seeded if climber.fixed.get("epsilon") else by_label)
    if len(task.sampler.counts) > MOST_PAIRED:
        start["multi_class"] = "ovr"
    exact = _exact(climber, start)
    terms = [exact]
    if not task.classifies:  # a target may well grow with the tree
        sized = climber.settle(climber.attempt(exact.setting | SIZED))
        if sized.mean > exact.mean:
            terms = [best_of(sized, _exact(climber, start | SIZED))]
    if climber.fixed.get("epsilon") != 0:
        graded = machine_of(exact.setting) | seeded
        effort = FEW_SUBTREES if exact.clearly_beats(climber.attempt(start)) else MANY_SUBTREES
        terms += _states(climber, exact, STATES | by_label | graded, effort)
        if near:
            terms.append(_near(climber, NEAR | graded | {"counts": exact.setting["counts"]}))
    bag = _bag_of_labels(climber, terms[0], by_label)
    if climber.allowed(bag.setting) == bag.setting:
        terms[0] = best_of(terms[0], bag)

    best, *others = sorted(terms, key=lambda trial: -trial.mean)
    for other in others:
        if lead_of(other.setting) != lead_of(best.setting):
            best = best_of(best, climber.add(best, lead_of(other.setting)))
    if task.forest.vectors is not None or climber.fixed.keys() & OF_VECTORS:
        best = _with_vectors(climber, best, linear or issparse(task.forest.vectors))
    return climber.settle(best), bag
