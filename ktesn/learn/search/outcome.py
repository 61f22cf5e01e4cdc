"""What a search tried and found: its summary, and its part of a model file."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_integer
from ktesn._utils.stored import stored_array
from ktesn.learn.search.scoring import results_table
from ktesn.learn.search.settings import MACHINE, Parameters, spelled
from ktesn.learn.search.trials import Trial, Trials

MOST_PARAMETERS = 64  # the table has a column for each


class Outcome(NamedTuple):
    settings: list[Parameters]
    scores: NDArray[np.float64]  # a row for each setting, and a column for each fold
    best: int
    bag: int  # the best setting that ignores structure
    guess: float  # the score of a constant prediction; NaN where it is unknown
    n_trees: list[int]  # that were searched, and in all
    metric: str
    importances: dict[str, float]  # of the measurements that count most

    @classmethod
    def of(cls, trials: Trials, best: Trial, bag: Trial) -> Self:
        task, evaluator = trials.task, trials.evaluator
        settings = [trial.setting.as_dict() for trial in trials.done.values()]
        guesses = [each for each in evaluator.constant_scores(task.classifies) if each == each]
        return cls(
            settings,
            np.array([trial.scores for trial in trials.done.values()]),
            settings.index(best.setting.as_dict()),
            settings.index(bag.setting.as_dict()),
            float(np.mean(guesses or np.nan)),
            [len(trials.rows), len(task.forest)],
            task.scorer.name,
            {},
        )

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        settings, scores = list(map(dict, state["settings"])), np.array(state["scores"], np.float64)
        if scores.ndim != 2 or len(scores) != len(settings):
            raise ValueError("the search must have a row of scores for each setting")
        if len(set().union(*settings)) > MOST_PARAMETERS:
            raise ValueError("the search's settings have unknown parameters")
        best, bag = (check_integer(n, state[n], 0, len(settings) - 1) for n in ("best", "bag"))
        n_trees = stored_array(state, "n_trees", (2,), 1, 2**53).astype(np.int64).tolist()
        spelled(settings[best])  # which fails on a damaged one
        importances = {str(name): float(share) for name, share in state["importances"].items()}
        guess, metric = float(state["guess"]), str(state["metric"])
        return cls(settings, scores, best, bag, guess, n_trees, metric, importances)

    def table(self) -> dict[str, Any]:
        return results_table(self.settings, self.scores)

    def summary(self) -> list[str]:
        (searched, total), n_folds = self.n_trees, self.scores.shape[1]
        trees = f"{total:,} trees" if searched == total else f"{searched:,} of the {total:,} trees"
        chosen = self.settings[self.best]
        lines = [
            f"Compared {len(self.settings)} settings on {n_folds} folds of {trees}."
            if n_folds
            else f"Too few trees to cross-validate ({total:,}), so the first setting was kept.",
            "  kernel: " + "\n    ".join(spelled(chosen)),
            "  machine: " + ", ".join(f"{k}={v!r}" for k, v in chosen.items() if k in MACHINE),
        ]
        if n_folds:
            best, bag = self.table()["mean_test_score"][[self.best, self.bag]]
            guess = "" if np.isnan(self.guess) else f" and {self.guess:.4f} for a constant guess"
            lines.append(
                f"  {self.metric}: {best:.4f}, against {bag:.4f} for a bag of labels{guess}"
            )
        if self.importances:
            shares = (f"{name!r} {share:.0%}" for name, share in self.importances.items())
            lines.append("  measurements that count most: " + ", ".join(shares))
        return lines
