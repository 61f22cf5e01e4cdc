"""The report: the ranked pairs, and each pair's sources with what they share."""

from collections.abc import Iterator
from functools import cached_property
from html import escape
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.copying.findings import Findings
from ktesn.copying.fragments import FragmentFinder
from ktesn.copying.listing import Listing
from ktesn.copying.submissions import Submissions, tree_names
from ktesn.report import counted, html_page, resources, shown, without_shared_folder

MOST_PAIRS, MOST_CHARACTERS = 500, 30_000_000  # that the page holds
UNMARKED, STARTER = -2, -1  # beside the numbers of the fragments


class _Sources:
    """The listings of the pairs on the page, and their marks."""

    def __init__(self, submissions: Submissions) -> None:
        self.submissions, self.forest = submissions, submissions.forest
        self.listings: dict[int, Listing] = {}
        self.n_characters = 0

    @cached_property
    def _finder(self) -> FragmentFinder:
        return FragmentFinder(self.submissions)

    def _listing(self, tree: int) -> Listing:
        if tree not in self.listings:
            self.listings[tree] = Listing(self.forest[tree : tree + 1])
            self.n_characters += len(self.listings[tree].text)
        return self.listings[tree]

    def _side(self, submission: int, fragments: list[NDArray[Any]]) -> Iterator[dict[str, Any]]:
        for tree in self.submissions.trees_of(submission).tolist():
            start, end = self.forest.offsets[tree : tree + 2]
            values = np.where(self.submissions.is_starter[start:end], STARTER, UNMARKED)
            for number, nodes in enumerate(fragments):
                if start <= nodes[0] < end:
                    values[nodes - start] = number
            stretches = self._listing(tree).stretches(values)
            yield {"tree": tree, "marks": [each for each in stretches if each[2] != UNMARKED]}

    def sides(self, pair: list[int]) -> list[list[dict[str, Any]]]:
        """For each of the two submissions, its trees and what is marked in them."""
        fragments = self._finder.fragments(*pair)
        return [[*self._side(pair[side], [each[side] for each in fragments])] for side in (0, 1)]


def _rows(found: Findings, names: list[str], n_shown: int) -> Iterator[str]:
    for number in range(n_shown):
        both = "".join(
            f"<span><bdi>{escape(shown(names[each]))}</bdi></span>" for each in found.pairs[number]
        )
        score = f"<b>{found.scores[number]:.2f}</b>"
        yield f'<li><button data-pair="{number}">{score}<div>{both}</div></button></li>'
    if n_more := len(found.pairs) - n_shown:
        yield f'<li class="faint">And {counted(n_more, "more pair")}, which the CSV lists.</li>'


def page(found: Findings, title: str) -> str:
    """The whole report, as the text of an HTML file that loads nothing."""
    sources, pairs = _Sources(found.submissions), []
    for pair in found.pairs[:MOST_PAIRS].tolist():
        if sources.n_characters < MOST_CHARACTERS:
            pairs.append(sources.sides(pair))
    names = without_shared_folder(tree_names(found.submissions.forest).tolist())
    listings = {
        tree: {
            "name": shown(names[tree]),
            "text": listing.text,
            "firstLine": listing.first_line,
            "isCut": listing.is_cut,
        }
        for tree, listing in sources.listings.items()
    }
    rows = "".join(_rows(found, without_shared_folder(found.names.tolist()), len(pairs)))
    return html_page(
        title=title,
        summary=found.summary(),
        body=Template(resources(__package__, "page.html")).substitute(rows=rows) if pairs else "",
        style=resources(__package__, "page.css"),
        script=resources(__package__, "page.js") if pairs else "",
        data={"pairs": pairs, "listings": listings},
    )
