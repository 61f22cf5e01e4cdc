"""The moves of a search. Each gives the better of where it started and what it tried."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ktesn.learn.search.settings import OF_VECTORS, Setting, lead_of
from ktesn.learn.search.trials import Trial, Trials

WEIGHTS = 0.25, 0.5, 1, 2, 4, 8  # of an added term, against the leading one


class Machine(NamedTuple):
    """What the search needs to know of the model on top of the kernel."""

    start: Setting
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
    fixed: Setting

    def within(self, n_subtrees: int) -> "Climber":
        return self._replace(trials=self.trials.within(n_subtrees))

    def allowed(self, setting: Setting) -> Setting:
        """The nearest setting that is valid and keeps what is fixed."""
        fixed = {name: value for name, value in self.fixed.items() if name not in OF_VECTORS}
        setting = setting | fixed
        if setting["depth"] is None and setting["parents"]:
            setting |= {"depth": 2} if "parents" in fixed else {"parents": False}
        if not setting["normalize"]:
            setting |= {"gamma": None}  # which would normalise
        return setting | fixed

    def attempt(self, setting: Setting, steps: Sequence[int] | None = None) -> Trial:
        setting, name = self.allowed(setting), self.machine.penalty
        ladder = () if name in self.fixed else self.machine.ladder
        values = _neighbours(ladder, setting[name], steps or self.machine.window)
        return best_of(*self.trials.run(setting, name, values))

    def choose(self, current: Trial, *changes: Setting) -> Trial:
        return best_of(current, *(self.attempt(current.setting | change) for change in changes))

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
            last, current = current, best_of(current, self.attempt(current.setting, (0, -1, 1)))
        return current

    def add(self, current: Trial, term: Setting, weight: float = 1) -> Trial:
        """The sum with another term, at a better weight if the first is a gain.

        Unlike the other moves, it gives the sum even if that is worse.
        """
        setting, scale = current.setting, 1.0
        if not setting["normalize"] and term["normalize"]:
            scale = float(f"{self.trials.gram(lead_of(setting)).diagonal().mean():.2g}")

        def weighted(weight: float) -> Trial:
            added = [*setting.get("added", ()), {"weight": scale * weight} | term]
            return self.attempt(setting | {"added": added})

        last = None
        while weight != last and weighted(weight).mean > current.mean:
            last, beside = weight, _neighbours(WEIGHTS, weight, (0, -1, 1))
            weight = max(beside, key=lambda each: weighted(each).mean)
        return weighted(weight)
