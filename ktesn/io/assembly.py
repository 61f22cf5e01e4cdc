"""From the gathered records to a Forest for each view."""

from collections import Counter
from dataclasses import replace
from itertools import compress, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.io.collector import Collector, where
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import PLAIN, Reading
from ktesn.io.targets import (
    are_quoted_values,
    is_missing,
    no_numbers,
    strays_among_numbers,
    texts_of,
    typed,
)
from ktesn.trees import Forest
from ktesn.trees.shape import tree_offsets

MASKED_ROOT, MASKED_NODE = "ROOT", "X"


def forest_in(out: Collector, name: str = PLAIN) -> Forest:
    """One view's trees, without the labels that hold targets."""
    view, request = out.views[name], out.request.of_view(name)
    symbols, labels, degrees = view.nodes.arrays()
    measured = view.nodes.measurements()
    view.nodes.release()
    roots = tree_offsets(degrees)[:-1]
    codes = labels[roots]
    is_masked = len(codes) > 0 and symbols[codes[0]] == MASKED_ROOT and (codes == codes[0]).all()
    facts = view.facts | out.views[PLAIN].facts
    if ("explicit", False, True) in facts and ("explicit", True, True) in facts:
        raise ValueError(
            "some files hold explicit trees and others plain JSON; read all in one way, with "
            "explicit=True or explicit=False"
        )

    mask = request.option("mask")
    inner = degrees >= request.option("words")  # without words, a leaf was an inner node
    if at_roots := request.option("targets") == "root":
        facts.add(("targets", "root", False))
        if not is_masked and len(out) == len(roots):
            out.targets, out.targets_are_texts = [symbols[code] for code in codes.tolist()], False
        inner[roots] = False
        mask = mask or ("inner" if _are_classes(labels[inner], codes) else "root")
    mask = mask or "none"
    if mask == "inner":
        labels[inner] = len(symbols) + 1
    if mask != "none":
        labels[roots] = len(symbols)
        symbols += [MASKED_ROOT, MASKED_NODE][: 1 + (mask == "inner")]
    facts.add(("mask", mask, at_roots or mask != "none" or not is_masked))
    reading = Reading.of(frozenset(facts), frozenset(request.given))
    forest = Forest(symbols, labels, degrees, measurements=measured, reading=reading)
    if not out.sources or len(out) != len(forest):  # a Python object among strings is no record
        return forest
    return forest.replace(**_sources(out, forest))


def _are_classes(inner: NDArray[np.int32], roots: NDArray[np.int32]) -> bool:
    """Whether inner nodes have the roots' labels, as in a sentiment treebank, and so leak them.

    The roots may lack a few of the classes, such as the neutral one.
    """
    classes, labels = set(roots.tolist()), set(np.unique(inner).tolist())
    if len(classes) > 1 and classes <= labels and len(labels - classes) <= 3:
        return True
    return bool(2 * np.isin(inner, roots).sum() > len(inner))


def assemble(out: Collector) -> dict[str, Forest]:
    """Each view's forest. As with `+`, there are targets only if every file has them."""
    forests = {name: forest_in(out, name) for name, view in out.views.items() if view.nodes.size}
    forests = forests or {PLAIN: forest_in(out)}
    if any(len(forest) != len(out) for forest in forests.values()):
        raise ValueError("the files do not hold the same views; choose them with view=")

    targets, kept = _targets(out)
    columns = {"names": out.names, "vectors": out.vectors.matrix(len(out))}
    if 0 < len(out) == len(out.groups):
        columns["group_ids"] = texts_of(out.groups)
    elif out.request.given.get("targets") == "folder":
        columns["group_ids"] = _files_as_groups(out)
    for name, forest in forests.items():
        forest = forest.replace(**columns)
        if not all(kept):
            forest = forest[np.array(kept)]
        if targets is not None:
            kind = "number" if targets.dtype.kind in "if" else "text"
            reading = replace(forest.reading, target_type=kind)
            forest = forest.replace(targets=targets, reading=reading)
        forests[name] = forest
    return forests


def _sources(out: Collector, forest: Forest) -> dict[str, Any]:
    """The columns of the sources and the spans, which are empty for a tree that has none."""
    sources, spans = np.full(len(forest), "", object), np.zeros((len(forest.labels), 2), np.int32)
    offsets = forest.offsets.tolist()
    for tree, (source, own) in out.sources.items():
        sources[tree], spans[offsets[tree] : offsets[tree + 1]] = source, own
    return {"sources": sources, "spans": spans}


def _files_as_groups(out: Collector) -> NDArray[Any] | None:
    """Trees that come from one file share its class and much else, so they must share a fold.

    A class that lies in a single file could then never be tested, so its trees stay apart.
    """
    spans = zip(out.file_names, pairwise([*out.file_starts, len(out)]), strict=True)
    files = [(name, start, end) for name, (start, end) in spans if start < end]
    n_files = Counter(out.targets[start] for _, start, _ in files)
    if not any(end - start > 1 and n_files[out.targets[start]] > 1 for _, start, end in files):
        return None
    groups: list[str] = []
    for name, start, end in files:
        is_alone = n_files[out.targets[start]] == 1
        groups += (f"{name}[{item}]" if is_alone else name for item in range(end - start))
    return texts_of(groups)


def _several_targets(out: Collector) -> tuple[Any, list[bool]]:
    """A row of numbers for each record."""
    lengths = Counter(len(target) for target in out.targets if isinstance(target, tuple))
    width = lengths.most_common(1)[0][0]
    causes = {
        target: f"the target is not a list of {width} numbers, as the others are"
        for target in set(out.targets)
        if not isinstance(target, tuple) or len(target) != width or no_numbers(target)
    }
    if causes and out.request.model is not None and not out.skip_bad:
        return None, []  # a model predicts without them
    kept = _drop_bad_targets(out, causes)
    numbers = [number for target in compress(out.targets, kept) for number in target or ()]
    values = typed(numbers, "number")
    return values.astype(float).reshape(-1, width) if width > 1 else values, kept


def _drop_bad_targets(out: Collector, causes: dict[Any, str]) -> list[bool]:
    """Which records are kept. Unless bad ones are skipped, the first of them is an error."""
    kept = [target not in causes for target in out.targets]
    for index in np.flatnonzero(np.logical_not(kept)).tolist():
        name, cause = out.names[index], causes[out.targets[index]]
        place = where(out.places.get(index, name), name)
        if not out.skip_bad:
            raise FormatError(place + cause)
        out.skipped.append((place, cause))
    return kept


def _targets(out: Collector) -> tuple[Any, list[bool]]:
    """The targets of the sound records, and which those are."""
    given = out.request.given
    kind, by_folder = given.get("target_type"), given.get("targets") == "folder"
    is_verbatim = kind == "text" or by_folder
    counts: Counter[Any] = Counter(out.targets)
    if any(isinstance(target, tuple) and target for target in counts):
        return _several_targets(out)
    gaps = [text for text in counts if not text or (not is_verbatim and is_missing(text))]
    for text in gaps:
        del counts[text]
    is_asked = "target_column" in given or "targets" in given
    if not (counts or (is_asked and gaps)):
        return None, []

    usual = out.request.like.target_type
    are_texts = out.targets_are_texts and usual != "number" and not are_quoted_values(counts)
    kind = kind or ("text" if by_folder or are_texts or usual == "text" else None)
    strays = [] if kind == "text" else no_numbers(counts)
    strays = strays if kind else strays_among_numbers(counts, strays)
    causes: dict[str | None, str] = dict.fromkeys(gaps, "the target is missing")
    for text in strays:
        causes[text] = (
            f"the target {excerpt(text)} is no number, as the others are; "
            "if they are classes, pass target_type='text'"
        )
    if not causes:
        return typed(out.targets, kind), []
    for start, end in pairwise([*out.file_starts, len(out)]):
        has_none = start < end and set(out.targets[start:end]).issubset(gaps)
        if has_none and not is_asked and (end - start > 1 or out.targets[start] is None):
            return None, []
    if out.request.model is not None and not (is_asked or out.skip_bad):
        return None, []  # a model predicts without them
    kept = _drop_bad_targets(out, causes)
    return typed(list(compress(out.targets, kept)), kind), kept
