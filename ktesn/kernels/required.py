"""Telling a measurement that the input forgot from one that is merely optional."""

from typing import Annotated, Self

import numpy as np

from ktesn._utils.constraints import Between, Floats, Shape
from ktesn._utils.declared import Declared
from ktesn.trees import Forest

# A measurement was forgotten if the probability that all the given trees lack it is below this.
BY_CHANCE = 1e-9


class RequiredMeasurements(Declared):
    """The measurements that most training trees have, and the fraction of trees that lack each."""

    names: Annotated[list[str], Shape("n_names")]
    lacking: Annotated[Floats, Shape("n_names"), Between(0, 1)]

    @classmethod
    def fit(cls, training: Forest) -> Self:
        measured = training.measurements
        held = np.sort(measured.owners(training.offsets) * len(measured) + measured.columns)
        columns = held[np.diff(held, prepend=-1) > 0] % max(1, len(measured))
        lacking = 1 - np.bincount(columns, minlength=len(measured)) / max(1, len(training))
        usual = np.flatnonzero(lacking < 0.5)
        return cls([measured.names[column] for column in usual.tolist()], lacking[usual])

    def check(self, forest: Forest) -> None:
        """Refuse trees that lack a measurement which the training trees make all but certain.

        A selection of trees keeps the names of all, so no fold or batch fails here alone.
        """
        known, unlikely = set(forest.measurements), self.lacking ** len(forest) < BY_CHANCE
        pairs = zip(self.names, unlikely.tolist(), strict=True)
        if missing := [name for name, needed in pairs if needed and name not in known]:
            others = f" and {len(missing) - 5:,} more" if len(missing) > 5 else ""
            raise ValueError(
                f"these trees lack the measurement {', '.join(map(repr, missing[:5]))}{others}, "
                "which the training trees have; where it is truly unknown, give it as NaN"
            )
