"""The report as one HTML page. Users' text goes in as escaped text or as data, never as markup."""

import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.extras import require
from ktesn.exploration.findings import Findings
from ktesn.report import counted, html_page, resources, shown, without_shared_folder
from ktesn.trees import Forest, join_trees
from ktesn.trees.arrays import spans
from ktesn.trees.measurements import number_text

PAGE_NODES, PAGE_NUMBERS = 6_000_000, 1_500_000  # that the page holds of all the trees together
FEWEST_NODES, MOST_NODES = 20, 2000  # that it holds of a large tree
N_LISTED, N_NAMED = 50, 3
ABSOLUTE, FOLDER_END = re.compile(r"([A-Za-z]:|~)?[/\\]"), re.compile(r"[/\\]")
MOST_FOLDERS = 2  # that are kept of an absolute path


def _shortest_ends(paths: set[str]) -> dict[str, str]:
    """Each path's file name, with as few folders before it as tell it from the others."""
    parts = {path: FOLDER_END.split(path) for path in paths}
    ends: dict[str, str] = {}
    for count in range(1, MOST_FOLDERS + 2):
        tried = {path: "/".join(each[1:][-count:]) for path, each in parts.items()}
        n_holders = Counter(tried.values())
        parts = {path: parts[path] for path, end in tried.items() if n_holders[end] > 1}
        ends |= tried
    return ends


def _names(forest: Forest) -> list[str]:
    """The trees' names, without the folders that they can do without, which may be private."""
    names = list(map(str, range(len(forest)) if forest.names is None else forest.names))
    ends = _shortest_ends({name for name in names if ABSOLUTE.match(name)})
    names = [ends.get(name, name) for name in names]
    return [shown(name) for name in without_shared_folder(names)]


def _packed(forest: Forest) -> dict[str, Any]:
    """The trees for drawing. Where they are too many or too large, the first nodes of each."""
    limits = np.unique(np.geomspace(FEWEST_NODES, MOST_NODES).astype(int))
    fitting = [n for n in limits if np.minimum(forest.sizes, n).sum() <= PAGE_NODES]
    lengths = np.minimum(forest.sizes, max(fitting, default=FEWEST_NODES))
    nodes = spans(forest.offsets[:-1], lengths)
    used, labels = np.unique(forest.labels[nodes], return_inverse=True)
    numbers = forest.measurements and forest.measurements.take(nodes)
    numbers = numbers.only(set(numbers.present()))  # the others may be private
    held = slice(None) if len(numbers.nodes) <= PAGE_NUMBERS else slice(0)  # all, or none
    offsets = [0, *lengths.cumsum().tolist()]
    return {
        "symbols": [shown(forest.symbols[code]) for code in used],
        "labels": labels.tolist(),
        "degrees": forest.degrees[nodes].tolist(),
        "offsets": offsets,
        "sizes": forest.sizes.tolist(),
        "measured": [shown(name) for name in numbers.names],
        "entries": np.searchsorted(numbers.nodes[held], offsets).tolist(),
        "nodes": numbers.nodes[held].tolist(),
        "columns": numbers.columns[held].tolist(),
        "numbers": [number_text(number) for number in numbers.numbers[held].tolist()],
    }


def _targets(targets: NDArray[Any] | None) -> dict[str, Any] | None:
    """Classes as numbers from the commonest, or quantities as they are."""
    if targets is None:
        return None
    if targets.dtype.kind == "f" and np.isfinite(targets).all() and (targets % 1).any():
        return {"values": targets.tolist()}
    names, codes, counts = np.unique(targets.astype(str), return_inverse=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return {"classes": list(map(shown, names[order])), "values": np.argsort(order)[codes].tolist()}


class _Sections:
    """The parts of the page that can be read without its script."""

    def __init__(self, found: Findings, names: list[str], targets: Any) -> None:
        self.found, self.names, self.targets = found, names, targets
        self.values = np.array(targets["values"]) if targets else np.empty(0)

    def link(self, tree: int) -> str:
        name = escape(self.names[tree])
        return f'<button class="tree" data-tree="{tree}" title="{name}"><bdi>{name}</bdi></button>'

    def _about_targets(self, inside: NDArray[np.bool_]) -> str:
        if self.targets is None:
            return ""
        if "classes" not in self.targets:
            return f" · median target {np.median(self.values[inside]):.12g}"
        counts = np.bincount(self.values[inside].astype(np.int64))
        name = escape(self.targets["classes"][counts.argmax()])
        return f" · {counts.max() / counts.sum():.0%} have the target <bdi>{name}</bdi>"

    def cards(self) -> Iterator[str]:
        found, n_drawn = self.found, 0
        for cluster, subtrees in enumerate(found.subtrees):
            inside = found.clusters == cluster
            title = f"Cluster {cluster}" if len(found.subtrees) > 1 else "All trees"
            yield (
                f'<article class="card"><h3><button data-cluster="{cluster}"><i></i>{title}'
                f"</button><span>{counted(int(inside.sum()), 'tree')}</span></h3>"
                f'<p class="faint">Median size {np.median(found.trees.sizes[inside]):,.0f}'
                f"{self._about_targets(inside)}</p>"
                f'<p class="line">Most typical: {self.link(found.typical[cluster])}</p>'
            )
            for each in subtrees:
                yield (
                    f'<figure><div data-subtree="{n_drawn}"></div><figcaption>in '
                    f"<b>{each.inside:.0%}</b> of these, and {each.outside:.0%} of the others"
                    "</figcaption></figure>"
                )
                n_drawn += 1
            if not subtrees and len(found.subtrees) > 1:
                yield '<p class="faint">No single subtree sets it apart.</p>'
            yield "</article>"

    def copies(self) -> Iterator[str]:
        for number, rows in enumerate(self.found.copies[:N_LISTED]):
            kind = "nearly equal" if self.found.trees[rows].groups(ordered=False).any() else "equal"
            more = f"<span>and {len(rows) - N_NAMED:,} more</span>" if len(rows) > N_NAMED else ""
            yield (
                f'<li><button data-copies="{number}"><b>{len(rows):,}</b> {kind}</button>'
                f"<div>{''.join(map(self.link, rows[:N_NAMED]))}{more}</div></li>"
            )
        if (n_more := len(self.found.copies) - N_LISTED) > 0:
            yield f'<li class="faint">And {counted(n_more, "more group")}.</li>'
        if not self.found.copies:
            yield '<li class="faint">There are none.</li>'

    def outliers(self) -> Iterator[str]:
        scores = self.found.outliers
        order = np.argsort(-scores, kind="stable")[: min(N_LISTED, 1 + len(scores) // 10)]
        odd = order[scores[order] > np.median(scores)]
        for tree in odd:
            yield (
                f"<li><span><b>{scores[tree]:.2f}</b></span><div>{self.link(tree)}"
                f"<span>{counted(self.found.trees.sizes[tree], 'node')}</span></div></li>"
            )
        if not len(odd):
            yield '<li class="faint">No tree stands out.</li>'


def page(found: Findings, title: str) -> str:
    """The whole report, as the text of an HTML file that loads nothing."""
    plotly = require("plotly.offline", "plot").get_plotlyjs()
    forest = found.trees
    names = _names(forest)
    subtrees = [each.subtree for of_cluster in found.subtrees for each in of_cluster]
    data = {
        "names": names,
        "targets": _targets(forest.targets),
        "clusters": found.clusters.tolist(),
        "map": found.map.T.round(3).tolist(),
        "outliers": found.outliers.round(3).tolist(),
        "nearest": found.nearest.indices.tolist(),
        "similarity": found.nearest.scores.round(3).tolist(),
        "copies": [rows.tolist() for rows in found.copies[:N_LISTED]],
        "typical": found.typical.tolist(),
        "trees": _packed(forest),
        "subtrees": _packed(join_trees(subtrees)) if subtrees else None,
    }
    sections = _Sections(found, names, data["targets"])
    body = Template(resources(__package__, "page.html")).substitute(
        median=f"{np.median(found.outliers):.2f}",
        cards="".join(sections.cards()),
        copies="".join(sections.copies()),
        outliers="".join(sections.outliers()),
        plotly=plotly,
    )
    return html_page(
        title=title,
        summary=found.summary(),
        body=body,
        style=resources(__package__, "page.css"),
        script=resources(__package__, "drawing.js", "page.js"),
        data=data,
    )
