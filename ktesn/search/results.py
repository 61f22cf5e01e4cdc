"""What an automatic search tried and found."""

from typing import Annotated, Any

import numpy as np

from ktesn._utils.constraints import Between, Floats, Shape, require
from ktesn._utils.declared import Declared
from ktesn.search.scoring import mean_scores, results_table

MOST_PARAMETERS = 64  # `cv_results_` has a column for each


class SearchResults(Declared):
    candidates: Annotated[list[dict[str, Any]], Shape("n_candidates")]
    # A column for each fold, with NaN where the scorer gave no score.
    scores: Annotated[Floats, Shape("n_candidates", "n_folds", gaps=True), Between(-np.inf, np.inf)]
    auc: Annotated[Floats, Shape("n_candidates", "n_folds", gaps=True)] | None  # if that decided
    metric: str  # of `scores`
    best: Annotated[int, Between(0)]
    bag: Annotated[int, Between(0)]  # the best candidate that ignores structure
    constant_score: float  # of a constant prediction; NaN where it is unknown
    n_searched: int
    n_trees: int
    importances: dict[str, float]  # of the measurements that count most

    def check_state(self) -> None:
        require(max(self.best, self.bag) < len(self.candidates), "the best candidate is missing")
        require(len(set().union(*self.candidates)) <= MOST_PARAMETERS, "too many parameters")

    def table(self) -> dict[str, Any]:
        """As scikit-learn's `cv_results_`."""
        table = results_table(self.candidates, self.scores)
        return table if self.auc is None else table | {"mean_test_auc": mean_scores(self.auc)}

    def opening(self, examples: str) -> str:
        n_folds, trees = self.scores.shape[1], f"{self.n_trees:,} {examples}"
        if not n_folds:
            return f"Too few {examples} to cross-validate ({self.n_trees:,}), so nothing was tuned."
        if self.n_searched < self.n_trees:
            trees = f"{self.n_searched:,} of the {trees}"
        by = "" if self.auc is None else ", by their AUC"
        return f"Compared {len(self.candidates)} settings on {n_folds} folds of {trees}{by}."

    def score_lines(self, control: str) -> list[str]:
        lines = []
        if self.scores.size:
            best, bag = mean_scores(self.scores)[[self.best, self.bag]]
            lines.append(f"{self.metric}: {best:.4f}, against {bag:.4f} for {control}")
            if not np.isnan(self.constant_score):
                lines[0] += f" and {self.constant_score:.4f} for a constant guess"
        if self.importances:
            named = (f"{name!r} {fraction:.0%}" for name, fraction in self.importances.items())
            lines.append("measurements that count most: " + ", ".join(named))
        return lines
