"""What `copies` returns."""

import os

from ktesn._utils.files import replacing
from ktesn.copying.findings import Findings
from ktesn.copying.page import page
from ktesn.report import REPORT, as_frame


class Copies(Findings):
    """The pairs of submissions that are alike, best first. In a notebook it shows as the report.

    Attributes
    ----------
    pairs : array of int of shape (n, 2)
        Indices into `names`, the lower first. Without `by`, they are those of the trees.
    scores : array of float
        From 0 to 1, for each pair.
    names : array of str
        Each submission's name: that of its tree, or its folder or value of `by`.
    left_out : array of int
        The submissions that were too small to judge.
    min_score : float
        The least score of a pair that is listed.
    is_complete : bool
        False if there were so many pairs that only each submission's best were kept.
    """

    def save(self, path: str | os.PathLike[str], title: str = "Copies") -> None:
        """Write the report, as one page that loads nothing. It holds the best pairs' sources."""
        with replacing(path, REPORT) as file:
            file.write(page(self, title).encode())

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_frame(page(self, "Copies"))
