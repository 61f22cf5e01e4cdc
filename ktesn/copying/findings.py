"""The pairs that `copies` finds, and their summary in words."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ktesn.copying.submissions import Submissions
from ktesn.report import counted, shown, without_shared_folder

N_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What a report is made from. `Copies` describes the fields, and adds the report."""

    pairs: NDArray[np.int64]
    scores: NDArray[np.float64]
    left_out: NDArray[np.int64]
    min_score: float
    is_complete: bool
    submissions: Submissions

    @property
    def names(self) -> NDArray[np.object_]:
        return self.submissions.names

    def summary(self) -> str:
        """A few sentences on how many pairs were found, and on what was left out."""
        judged = counted(len(self.names) - len(self.left_out), "submission")
        found = {0: "no pair scores", 1: "1 pair scores"}.get(len(self.pairs))
        found = found or f"{len(self.pairs):,} pairs score"
        sentences = [f"Among {judged}, {found} {self.min_score:g} or more."]
        if not self.is_complete:
            sentences.append("There may be more, as only each submission's best are listed.")
        if len(self.left_out):
            names = without_shared_folder(self.names.tolist())
            named = ", ".join(shown(names[each]) for each in self.left_out[:N_NAMED])
            n_more = len(self.left_out) - N_NAMED
            more = f" and {n_more:,} more" if n_more > 0 else ""
            sentences.append(f"Left out as too small to judge: {named}{more}.")
        return " ".join([*sentences, "A score shows likeness, and proves no intent."])
