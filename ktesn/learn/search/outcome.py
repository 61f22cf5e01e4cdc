"""What a search tried and found: its summary, and its part of a model file."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_integer
from ktesn._utils.stored import stored_array
from ktesn.learn.search.folds import results_table
from ktesn.learn.search.settings import DEFAULTS, MACHINE, Setting, machine_of, spelled
from ktesn.learn.search.trials import Trial, Trials


class Outcome(NamedTuple):
    settings: list[Setting]
    scores: NDArray[np.float64]  # a row for each setting, and a column for each fold
    best: int
    bag: int  # the best bag of labels
    n_trees: list[int]  # that were searched, and in all
    metric: str

    @classmethod
    def of(cls, trials: Trials, best: Trial, bag: Trial, metric: Any) -> Self:
        if trials.folds.splits and best.mean == -np.inf:
            raise trials.complaint or ValueError("the scorer gave no score on any fold")
        settings = [trial.setting for trial in trials.done.values()]
        return cls(
            settings,
            np.array([trial.scores for trial in trials.done.values()]),
            settings.index(best.setting),
            settings.index(bag.setting),
            [len(trials.rows), len(trials.task.forest)],
            metric if isinstance(metric, str) else "score",
        )

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        settings, scores = list(map(dict, state["settings"])), np.array(state["scores"], np.float64)
        if scores.ndim != 2 or len(scores) != len(settings):
            raise ValueError("the search must have a row of scores for each setting")
        if not set().union(*settings) <= {*DEFAULTS, *MACHINE, "added"}:
            raise ValueError("a setting of the search has an unknown parameter")
        best, bag = (check_integer(n, state[n], 0, len(settings) - 1) for n in ("best", "bag"))
        n_trees = stored_array(state, "n_trees", (2,), 1, 2**53).astype(np.int64).tolist()
        spelled(settings[best])  # which fails on a damaged one
        return cls(settings, scores, best, bag, n_trees, str(state["metric"]))

    def table(self) -> dict[str, Any]:
        return results_table(self.settings, self.scores)

    def summary(self, linear: bool) -> str:
        (searched, total), n_folds = self.n_trees, self.scores.shape[1]
        trees = f"{total:,} trees" if searched == total else f"{searched:,} of the {total:,} trees"
        chosen = self.settings[self.best]
        lines = [
            f"Compared {len(self.settings)} settings on {n_folds} folds of {trees}."
            if n_folds
            else f"Too few trees to cross-validate ({total:,}), so the first setting was kept.",
            "  kernel: " + "\n    ".join(spelled(chosen)),
            "  machine: " + ", ".join(f"{k}={v!r}" for k, v in machine_of(chosen).items()),
        ]
        if n_folds:
            best, bag = self.table()["mean_test_score"][[self.best, self.bag]]
            lines.append(f"  {self.metric}: {best:.4f}, against {bag:.4f} for a bag of labels")
        if linear:
            lines.append(f"Trained a linear model on the hashed subtrees of all {total:,} trees.")
            lines.append(
                "That route needs no Gram matrix, and leaves out gamma and graded matches."
            )
        return "\n".join(lines)
