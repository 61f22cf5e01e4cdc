"""Estimators that choose their own kernel.

`base` runs a fit. `sampling` picks the folds and the trees to search on, `strategy` says which
`settings` to try next, by the moves in `climbing`, and `trials` scores them. `classifier` and
`regressor` supply the machines, `routes` says how the choice is trained, and `outcome` records it.
"""

from ktesn.learn.auto.classifier import AutoClassifier
from ktesn.learn.auto.regressor import AutoRegressor

__all__ = ["AutoClassifier", "AutoRegressor"]
