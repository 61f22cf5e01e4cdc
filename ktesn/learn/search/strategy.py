"""Which stages to run, and how their results become one model and its control."""

from dataclasses import dataclass, field
from typing import Any

from ktesn.formats import reading_of
from ktesn.learn.search import stages
from ktesn.learn.search.climbing import Climber, best_of
from ktesn.learn.search.settings import (
    DEFAULTS,
    OF_VECTORS,
    Pairs,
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

BINS_WEIGHT = 0.25  # beside a profile
FOR_NUMBERS = {"C": 3, "multi_class": "ovr"}  # and for pairs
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
    """Numbers and pairs come first. Their kernels start well and their samples are small, so the
    search is then cautious, and tunes the labels alone only where those come near."""

    climber: Climber
    seed: int
    linear: bool  # whether the choice will be trained on features
    leaders: list[Trial] = field(default_factory=list)  # on numbers and on pairs
    others: list[Trial] = field(default_factory=list)  # the best of each other kind of term
    flat: list[Trial] = field(default_factory=list)  # all of those without structure

    def run(self) -> tuple[Trial, Trial]:
        """The best setting, and the best that ignores structure."""
        task, machine = self.climber.trials.task, self.climber.machine.start
        if task.classifies and (self.linear or len(task.sampler.counts) > MOST_PAIRED):
            machine = machine | {"multi_class": "ovr"}
        views, cautious = views_of(task.forest), self.climber._replace(cautious=True)
        paired = None
        if len(views) == 2:
            graded = any(is_covered(forest, task.label_vectors) for forest in views.values())
            pairs = Pairs({"depth": 2, "symmetric": False, "graded": graded})
            paired = stages.paired(cautious, Setting((pairs,), machine).held_to(FOR_NUMBERS))
            self.leaders.append(self._controlled(cautious, paired))
        for view, forest in views.items():
            self._view(view, forest, machine, paired)
        climber = cautious if self.leaders else self.climber
        bag = self._summed(climber.holding(FLAT), [], self.flat)
        best = self._summed(climber, self.leaders, self.others)
        return climber.better(best, bag) if self._is_allowed(bag) else best, bag

    @property
    def _seeded(self) -> Parameters:
        return {} if self.seed == DEFAULTS["random_state"] else {"random_state": self.seed}

    def _is_allowed(self, trial: Trial) -> bool:
        return trial.setting.held_to(self.climber.fixed) == trial.setting

    def _controlled(self, climber: Climber, trial: Trial) -> Trial:
        """The trial, or else its control, which gets the options that helped it."""
        control = climber.holding(FLAT)
        flat = control.attempt(trial.setting)
        if gammas := flat.setting.terms[0].gammas:
            flat = control.walk(flat, "gamma", gammas)
        self.flat.append(flat := control.settle(flat))
        return climber.better(trial, flat) if self._is_allowed(flat) else trial

    def _view(
        self, view: str | None, forest: Forest, machine: Parameters, paired: Trial | None
    ) -> None:
        climber, task, reading = self.climber, self.climber.trials.task, reading_of(forest)
        if reading is not None and not reading.sibling_order and "ordered" not in climber.fixed:
            climber = climber.holding({"ordered": False})
        has_vectors = forest.features is not None or is_covered(forest, task.label_vectors)
        by_label = {"features": False} if has_vectors else {}
        if has_numbers(forest) and climber.fixed.get("bins", True):
            profile = Profiles({"gamma": 0.8} | self._seeded, view)
            terms = profile, Subtrees(BINNED | by_label, view, BINS_WEIGHT)
            cautious = climber._replace(cautious=True)
            measured = stages.measured(cautious, Setting(terms, machine).held_to(FOR_NUMBERS))
            self.leaders.append(self._controlled(cautious, measured))

        def setting(parameters: Parameters, machine: Parameters) -> Setting:
            return Setting((Subtrees(parameters, view),), machine)

        # A fixed radius makes even the first stage graded, and then it takes the vectors.
        start = setting(
            EXACT | (self._seeded if climber.fixed.get("epsilon") else by_label), machine
        )
        hashed = climber.holding({"gamma": None}) if self.linear else climber
        graded = climber.fixed.get("epsilon") != 0
        exact = (
            hashed.flip(hashed.attempt(start | {"depth": 2}), "ordered") if self.leaders else None
        )
        if exact is not None and any(each.clearly_beats(exact) for each in self.leaders):
            self.others.append(exact)
        else:
            before = task.spent
            exact = stages.exact(hashed, start)
            bounded = climber._replace(limit=task.spent + GRADED_WORK * (task.spent - before))
            self.others.append(self._controlled(hashed, exact))
            if graded and not self.linear:
                patient = not exact.clearly_beats(hashed.attempt(start))
                states = setting(STATES | by_label | self._seeded, exact.setting.machine)
                self.others += stages.states(bounded, exact, states, patient)
        # A pair kernel reads label vectors itself, but no features.
        covered = paired and paired.clearly_beats(exact) and forest.features is None
        if graded and has_vectors and not covered:
            near = NEAR | self._seeded | {"counts": exact.setting["counts"]}
            trial = stages.near(climber, setting(near, exact.setting.machine))
            self.others.append(self._controlled(climber, trial))

    def _summed(self, climber: Climber, leaders: list[Trial], others: list[Trial]) -> Trial:
        ranked = sorted(leaders + others, key=lambda trial: -trial.mean)
        best = climber.better(best_of(*leaders or ranked), *ranked)
        for term in (trial.setting.terms[0] for trial in ranked):
            if all(term.plain != own.plain for own in best.setting.terms):
                best = climber.better(best, climber.add(best, term))
        views = views_of(climber.trials.task.forest)
        with_vectors = {id(f.vectors): view for view, f in views.items() if f.vectors is not None}
        asked = [*views][:1] if climber.fixed.keys() & OF_VECTORS else []
        for view in with_vectors.values() or asked:
            best = stages.with_vectors(climber, best, view)
        return climber.settle(best)
