"""Which stages to run, and how their results become one model and its control."""

from dataclasses import dataclass, field
from typing import Any

from ktesn.formats import reading_of
from ktesn.learn.search import stages
from ktesn.learn.search.climbing import Climber, best_of
from ktesn.learn.search.settings import (
    DEFAULTS,
    OF_VECTORS,
    Parameters,
    Profiles,
    Setting,
    Subtrees,
)
from ktesn.learn.search.trials import Trial
from ktesn.reservoir.label_vectors import look_up
from ktesn.trees import Forest, views_of

FLAT = {"depth": 0, "ordered": False, "parents": False}
BAG = FLAT | {"epsilon": 0}
EXACT = BAG | {"counts": "sqrt", "idf": False, "gamma": None, "normalize": True}
BINNED = EXACT | {"depth": 2, "bins": (4, 12)}
# Under the positive definite weight, graded matches need a radius within which all states lie.
GRADED = EXACT | {"exponent": 1}
STATES = GRADED | {"depth": None, "epsilon": 1, "n_units": 25, "max_degree": "typical"}
NEAR = GRADED | {"epsilon": "auto", "n_units": 64, "sigma": 0.5}

MOST_PAIRED = 300  # classes for which a machine for each pair is tried
GRADED_WORK = 1.5  # times that of the exact stage


def has_numbers(forest: Forest) -> bool:
    """JSON may quote its numbers, and a profile reads those too."""
    reading = reading_of(forest)
    is_json = reading is not None and reading.format in ("json", "jsonl") and reading.values
    return bool(forest.measurements.present() or is_json)


def is_covered(forest: Forest, label_vectors: Any) -> bool:
    labels = () if label_vectors is None else forest._used_labels()[0]
    return any(look_up(label_vectors, label) is not None for label in labels)


@dataclass
class Search:
    climber: Climber
    seed: int
    linear: bool  # whether the choice will be trained on features
    found: list[Trial] = field(default_factory=list)  # the best of each kind of term
    flat: list[Trial] = field(default_factory=list)  # the same without structure

    def run(self) -> tuple[Trial, Trial]:
        """The best setting, and the best that ignores structure."""
        climber, task = self.climber, self.climber.trials.task
        machine = climber.machine.start
        if task.classifies and (self.linear or len(task.sampler.counts) > MOST_PAIRED):
            machine = machine | {"multi_class": "ovr"}
        for view, forest in views_of(task.forest).items():
            self._view(view, forest, machine)
        bag = self._summed(climber.holding(FLAT), self.flat)
        best = self._summed(climber, self.found)
        return best_of(best, bag) if self._is_allowed(bag) else best, bag

    @property
    def _seeded(self) -> Parameters:
        return {} if self.seed == DEFAULTS["random_state"] else {"random_state": self.seed}

    def _is_allowed(self, trial: Trial) -> bool:
        return trial.setting.held_to(self.climber.fixed) == trial.setting

    def _keep(self, climber: Climber, trial: Trial) -> None:
        """With its control, which gets the options that helped it, so as not to flatter it."""
        control = climber.holding(FLAT)
        flat = control.settle(control.walk(control.attempt(trial.setting), "gamma", stages.GAMMAS))
        self.flat.append(flat)
        self.found.append(best_of(trial, flat) if self._is_allowed(flat) else trial)

    def _view(self, view: str | None, forest: Forest, machine: Parameters) -> None:
        climber, task, reading = self.climber, self.climber.trials.task, reading_of(forest)
        if reading is not None and not reading.sibling_order and "ordered" not in climber.fixed:
            climber = climber.holding({"ordered": False})
        hashed = climber.holding({"gamma": None}) if self.linear else climber
        has_vectors = forest.features is not None or is_covered(forest, task.label_vectors)
        by_label = {"features": False} if has_vectors else {}

        def setting(parameters: Parameters, machine: Parameters) -> Setting:
            return Setting((Subtrees(parameters, view),), machine)

        if has_numbers(forest) and climber.fixed.get("bins", True):
            profile = stages.profile(
                climber, Setting((Profiles({"gamma": 0.8} | self._seeded, view),), machine)
            )
            self._keep(climber, profile)
            if forest.measurements.present():
                binned = setting(BINNED | by_label, profile.setting.machine)
                self._keep(hashed, stages.binned(hashed, binned))

        # A fixed radius makes even the first stage graded, and then it takes the vectors.
        start = setting(
            EXACT | (self._seeded if climber.fixed.get("epsilon") else by_label), machine
        )
        # Labels alone are tuned only where they come near what the numbers or the pair give.
        rivals = [each for each in self.found if each.setting.terms[0].sees_more_than_labels]
        exact = hashed.attempt(start | {"depth": 2}) if rivals else None
        graded = climber.fixed.get("epsilon") != 0
        if exact is None or not any(each.clearly_beats(exact) for each in rivals):
            before = task.spent
            exact = stages.exact(hashed, start)
            bounded = climber._replace(limit=task.spent + GRADED_WORK * (task.spent - before))
            self._keep(hashed, exact)
            if graded and not self.linear:
                patient = not exact.clearly_beats(hashed.attempt(start))
                states = setting(STATES | by_label | self._seeded, exact.setting.machine)
                self.found += stages.states(bounded, exact, states, patient)
        else:
            self._keep(hashed, exact)
        if graded and has_vectors:
            near = NEAR | self._seeded | {"counts": exact.setting["counts"]}
            self._keep(climber, stages.near(climber, setting(near, exact.setting.machine)))

    def _summed(self, climber: Climber, trials: list[Trial]) -> Trial:
        best, *others = sorted(trials, key=lambda trial: -trial.mean)
        for other in others:
            if other.setting.terms[0] != best.setting.terms[0]:
                best = best_of(best, climber.add(best, other.setting.terms[0]))
        views = views_of(climber.trials.task.forest)
        with_vectors = {id(f.vectors): view for view, f in views.items() if f.vectors is not None}
        asked = [*views][:1] if climber.fixed.keys() & OF_VECTORS else []
        for view in with_vectors.values() or asked:
            best = stages.with_vectors(climber, best, view)
        return climber.settle(best)
