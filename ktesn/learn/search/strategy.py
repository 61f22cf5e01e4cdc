"""Which settings to try. The search moves along one parameter at a time while that helps.

Exact matches are cheap, so they are tuned first. Graded matches are tuned only where they show
promise, or where labels are vectors. Last, the best of each kind are added up.
"""

from ktesn.learn.search.climbing import Climber, best_of
from ktesn.learn.search.settings import DEFAULTS, OF_VECTORS, Parameters, Setting, Subtrees, Vectors
from ktesn.learn.search.trials import LEAST_TREES, Trial
from ktesn.trees.rounds import Rounds, View

FLAT = {"depth": 0, "ordered": False, "parents": False}
BAG = FLAT | {"epsilon": 0}
EXACT = BAG | {"counts": "sqrt", "idf": False, "gamma": None, "normalize": True}
SIZED = {"normalize": False, "counts": "all", "idf": False}
GRADED = EXACT | {"exponent": 1}
STATES = GRADED | {"depth": None, "epsilon": 1, "n_units": 25, "max_degree": "typical"}
NEAR = GRADED | {"epsilon": "auto", "n_units": 64, "sigma": 0.5}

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


def _n_subtrees(climber: Climber) -> int:
    return Rounds(climber.trials.evaluator.grams.trees, View(None, False, True)).bounds[-1]


def _within(climber: Climber, n_subtrees: int) -> Climber:
    return climber.on(
        max(LEAST_TREES, len(climber.trials.rows) * n_subtrees // _n_subtrees(climber))
    )


def _states(climber: Climber, exact: Trial, start: Setting, n_subtrees: int) -> list[Trial]:
    """The paper's kernel at its best, and with a second sigma; nothing if it shows no promise."""
    start = start | {"gamma": exact.setting["gamma"]}
    screen = _within(climber, n_subtrees)
    shots = [{"ordered": True, "sigma": 3}, {"ordered": True, "sigma": 10}, {"sigma": 10}]
    rival = screen.attempt(exact.setting)
    best = best_of(*(screen.attempt(start | shot) for shot in shots))
    if not best_of(best, screen.add(rival, best.setting.terms[0])).clearly_beats(rival):
        return []
    best = screen.walk(screen.walk(best, "epsilon", EPSILONS), "sigma", SIGMAS)
    best = climber.walk(climber.attempt(best.setting), "gamma", GAMMAS)
    second = best.setting | {"sigma": 3 if best.setting["sigma"] >= 10 else 10}
    return [best, climber.attempt(second)]


def _near(climber: Climber, start: Setting) -> Trial:
    """Graded matches between the vectors of labels, or between the features of nodes."""
    small = _within(climber, MANY_SUBTREES)
    best = best_of(*(small.attempt(start | {"depth": depth}) for depth in (0, 1, 2)))
    if _n_subtrees(small) <= FEW_SUBTREES:
        best = small.along(best, "epsilon", "10%", "50%", "100%")
    return climber.attempt(_gamma(small, small.flip(best, "idf")).setting)


def _with_vectors(climber: Climber, best: Trial) -> Trial:
    fixed = climber.fixed
    if climber.trials.task.forest.vectors is None and not fixed.keys() & OF_VECTORS:
        return best
    kinds = ["rbf"] if fixed.get("vector_gamma") else ["rbf", "linear"]
    kinds = [fixed["vector_kernel"]] if fixed.get("vector_kernel") else kinds
    terms = (Vectors({"kind": kind, "normalize": True}) for kind in kinds)
    combined = best_of(*(climber.add(best, term, 0.5) for term in terms))
    return combined if any(map(fixed.get, OF_VECTORS)) else best_of(best, combined)


def _summed(climber: Climber, trials: list[Trial]) -> Trial:
    best, *others = sorted(trials, key=lambda trial: -trial.mean)
    for other in others:
        if other.setting.terms[0] != best.setting.terms[0]:
            best = best_of(best, climber.add(best, other.setting.terms[0]))
    return climber.settle(_with_vectors(climber, best))


def search(climber: Climber, seed: int, linear: bool) -> tuple[Trial, Trial]:
    """The best setting, and the best that ignores structure."""
    task = climber.trials.task
    near = task.forest.features is not None or task.label_vectors is not None
    by_label = {"features": False} if near else {}
    seeded = {} if seed == DEFAULTS["random_state"] else {"random_state": seed}
    machine = climber.machine.start
    if task.classifies and (linear or len(task.sampler.counts) > MOST_PAIRED):
        machine = machine | {"multi_class": "ovr"}

    def setting(parameters: Parameters, machine: Parameters) -> Setting:
        return Setting((Subtrees(parameters),), machine)

    # A fixed radius makes even the first stage graded, and then it takes the vectors.
    start = setting(EXACT | (seeded if climber.fixed.get("epsilon") else by_label), machine)
    hashed = climber._replace(fixed=climber.fixed | {"gamma": None}) if linear else climber
    exact = _exact(hashed, start)
    terms, rich = [exact], []
    if not task.classifies:  # a target may well grow with the tree
        sized = climber.settle(climber.attempt(exact.setting | SIZED))
        if sized.mean > exact.mean:
            terms = [best_of(sized, _exact(climber, start | SIZED))]
    if climber.fixed.get("epsilon") != 0:
        machine = exact.setting.machine
        effort = FEW_SUBTREES if exact.clearly_beats(climber.attempt(start)) else MANY_SUBTREES
        if not linear:
            terms += _states(climber, exact, setting(STATES | by_label | seeded, machine), effort)
        if near:
            counts = {"counts": exact.setting["counts"]}
            rich.append(_near(climber, setting(NEAR | seeded | counts, machine)))
    control = climber._replace(fixed=climber.fixed | FLAT)
    flat = [
        control.settle(control.walk(control.attempt(each.setting), "gamma", GAMMAS))
        for each in (terms[0], *rich)
    ]
    bag = _summed(control, flat)
    if bag.setting.held_to(climber.fixed) != bag.setting:
        return _summed(climber, terms + rich), bag
    terms[0] = best_of(terms[0], flat[0])
    return best_of(_summed(climber, terms + rich), bag), bag
