"""The moves of a search. Each gives the better of where it started and what it tried."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

from ktesn.learn.search.settings import Parameters, Setting, Term
from ktesn.learn.search.trials import Trial, Trials

WEIGHTS = 0.25, 0.5, 1, 2, 4, 8  # of an added term, against the leading one


class Machine(NamedTuple):
    """What the search needs to know of the model on top of the kernel."""

    start: Parameters
    penalty: str  # the parameter for all of whose values one matrix serves
    ladder: Sequence[float]  # those values
    window: Sequence[int]  # the steps from the current one that each new kernel is tried with


def best_of(*trials: Trial) -> Trial:
    return max(trials, key=lambda trial: trial.mean)  # a tie goes to the first


def _neighbours(ladder: Sequence[Any], value: Any, steps: Sequence[int] = (-1, 1)) -> list[Any]:
    if value not in ladder:
        return [value]
    places = (ladder.index(value) + step for step in steps)
    return [ladder[place] for place in places if 0 <= place < len(ladder)]


class Climber(NamedTuple):
    trials: Trials
    machine: Machine
    fixed: Parameters
    limit: float = inf  # on the task's work; a setting that would pass it gets no score
    cautious: bool = False  # whether a move needs a clear gain, because the start is a good one

    def better(self, current: Trial, *others: Trial) -> Trial:
        if self.cautious and current.was_scored:
            others = tuple(other for other in others if other.clearly_beats(current))
        return best_of(current, *others)

    def holding(self, fixed: Parameters) -> "Climber":
        return self._replace(fixed=self.fixed | fixed)

    def on(self, count: int) -> "Climber":
        """The same on a sample of at most so many trees."""
        fewer = count < len(self.trials.rows)
        return self._replace(trials=Trials(self.trials.task, count)) if fewer else self

    def attempt(self, setting: Setting, steps: Sequence[int] | None = None) -> Trial:
        setting, name = setting.held_to(self.fixed), self.machine.penalty
        ladder = () if name in self.fixed else self.machine.ladder
        values = _neighbours(ladder, setting[name], steps or self.machine.window)
        return self.better(*self.trials.run(setting, name, values, self.limit))

    def choose(self, current: Trial, *changes: Parameters) -> Trial:
        return self.better(current, *(self.attempt(current.setting | change) for change in changes))

    def along(self, current: Trial, name: str, *values: Any) -> Trial:
        return self.choose(current, *({name: value} for value in values))

    def flip(self, current: Trial, name: str) -> Trial:
        return self.along(current, name, not current.setting[name])

    def walk(self, current: Trial, name: str, ladder: Sequence[Any]) -> Trial:
        """Step to a neighbouring value while that helps."""
        last = None
        while current is not last:
            beside = _neighbours(ladder, current.setting[name])
            last, current = current, self.along(current, name, *beside)
        return current

    def settle(self, current: Trial) -> Trial:
        """The same along the penalty."""
        last = None
        while current is not last:
            last, current = current, self.better(current, self.attempt(current.setting, (0, -1, 1)))
        return current

    def add(self, current: Trial, term: Term, weight: float = 1) -> Trial:
        """The sum with another term, at a better weight if the first is a gain.

        Unlike the other moves, it gives the sum even if that is worse.
        """
        (terms, machine), scale = (current.setting.terms, current.setting.machine), 1.0
        if terms[0].grows_with_size and not term.grows_with_size:
            scale = float(f"{self.trials.mean_diagonal(Setting(terms[:1], machine)):.2g}")

        def weighted(weight: float) -> Trial:
            return self.attempt(Setting((*terms, replace(term, weight=scale * weight)), machine))

        last = None
        while weight != last and weighted(weight).mean > current.mean:
            last, beside = weight, _neighbours(WEIGHTS, weight, (0, -1, 1))
            weight = max(beside, key=lambda each: weighted(each).mean)
        return weighted(weight)
