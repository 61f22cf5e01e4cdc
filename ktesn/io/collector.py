"""Gathering the records of many files, and how they were read."""

from dataclasses import dataclass, field
from functools import lru_cache
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn.io._builder import Builder
from ktesn.io.errors import FormatError, excerpt, too_long
from ktesn.io.options import PLAIN, Fact, Reading
from ktesn.io.request import Request
from ktesn.io.sparse_rows import Row, Rows
from ktesn.io.targets import MAX_TARGET_LENGTH, Target

LISTS = ("names", "targets", "groups", "skipped", "file_names")


@dataclass
class CollectedView:
    """One tree of each record. The facts of the view PLAIN hold for any others too."""

    nodes: Builder = field(default_factory=Builder)
    facts: set[Fact] = field(default_factory=set)
    n_kept: int = 0  # nodes


class Collector:
    """What every reader writes to.

    Inside `with record(line)`, a reader adds a tree to `nodes` and calls `keep`. If bad records
    are skipped, a FormatError raised there is noted and the half-built tree is dropped. Any other
    ValueError means that the options are wrong, and always ends the reading.
    """

    def __init__(self, request: Request) -> None:
        self.request, self.skip_bad = request, request.skip_bad
        self.views: dict[str, CollectedView] = {}
        self.skipped: list[tuple[str, str]] = []  # each place and cause
        # For each kept record. A target is None where the file has no place for one.
        self.names: list[str] = []
        self.targets: list[Target | None] = []
        self.groups: list[str] = []  # of those that have one
        self.places: dict[int, str] = {}  # of those with a target, where the name is not that
        self.sources: dict[int, tuple[str, NDArray[np.int32]]] = {}  # each with its nodes' spans
        self.vectors = Rows()
        self.file_names: list[str] = []
        self.file_starts: list[int] = []  # each one's first record
        self.targets_are_texts = True  # by their type in the file, and not by their look
        self._file = ""
        self._file_target: str | None = None
        self._noted: tuple[Reading, str | None] | None = None
        self.turn_to(PLAIN).record()

    def __len__(self) -> int:
        return len(self.names)

    def packed(self) -> dict[str, Any]:
        """All that was gathered, in a form that can go to another process."""
        views = {
            name: (view.facts, *view.nodes.arrays(), view.nodes.measurements())
            for name, view in self.views.items()
        }
        others = "places", "sources", "vectors", "file_starts", "targets_are_texts", *LISTS
        return {"views": views} | {name: getattr(self, name) for name in others}

    def extend(self, packed: dict[str, Any]) -> None:
        """Go on as if the other collector's files had been read here."""
        for name, (facts, *nodes) in packed["views"].items():
            self.turn_to(name).nodes.extend(*nodes)
            self._view.facts |= facts
            self._view.n_kept = self.nodes.size
        self.places |= {len(self) + index: place for index, place in packed["places"].items()}
        self.sources |= {len(self) + index: each for index, each in packed["sources"].items()}
        self.vectors.extend(len(self), packed["vectors"])
        self.file_starts += [len(self) + start for start in packed["file_starts"]]
        self.targets_are_texts &= packed["targets_are_texts"]
        for name in LISTS:
            getattr(self, name).extend(packed[name])

    def turn_to(self, view: str) -> Self:
        """Let `nodes` be those of a view."""
        if view not in self.views:
            self.views[view] = CollectedView()
        self._view = self.views[view]
        self.nodes = self._view.nodes
        return self

    def note(self, reading: Reading, format: str | None = None) -> None:
        """Record how the next trees are read."""
        if self._noted is not None and self._noted[0] is reading and self._noted[1] == format:
            return
        self._noted = reading, format
        for view, facts in _facts_of_views(reading):
            if view not in self.views:
                self.views[view] = CollectedView()
            self.views[view].facts |= facts
        if format is not None:
            self.views[PLAIN].facts.add(("format", format, False))

    def depends_on(self, reading: Reading, *options: str) -> None:
        """Record that other values of these options would have given other trees."""
        for option in options:
            self._view.facts.add((option, getattr(reading, option), True))

    def file(self, name: str, target: str | None = None) -> Self:
        """Start a file, which is a record too. Its target overrides those of its trees."""
        self._file, self._file_target = name, target
        self.file_names.append(name)
        self.file_starts.append(len(self))
        return self.turn_to(PLAIN).record()

    def record(
        self, line: int | None = None, id: str | None = None, item: int | None = None
    ) -> Self:
        """Start a record: a line, the whole file, or an item of either. An id names its tree."""
        self._line, self._id, self._item = line, id, item
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if not (self.skip_bad and isinstance(error, FormatError)):
            return False
        self.skipped.append((self.where(), str(error)))
        for view in self.views.values():
            view.nodes.truncate(view.n_kept)
        return True

    def where(self) -> str:
        """What starts a message about the record that was last started."""
        return where(self._place(), self._id)

    def _place(self) -> str:
        place = self._file if self._line is None else f"{self._file}:{self._line}"
        return place if self._item is None else f"{place}[{self._item}]"

    def keep(
        self,
        *,
        name: str | None = None,
        target: Target | None = None,
        is_text: bool = False,
        group: str | None = None,
        vector: Row | None = None,
        source: str = "",
        spans: NDArray[np.int32] | None = None,
    ) -> None:
        """Accept the trees that were just added. An empty target or group is a missing one.

        `spans` has a row for each node: where it starts and ends in `source`, in characters.
        """
        if self._file_target is not None:
            target, is_text = self._file_target, True
        if target:
            if isinstance(target, str) and len(target) > MAX_TARGET_LENGTH:
                raise too_long("target", target, MAX_TARGET_LENGTH)
            self.targets_are_texts &= is_text
        if group:
            self.groups.append(group)
        elif group is not None and "group_column" in self.request.given:
            raise FormatError("the group is missing")
        if vector is not None:
            self.vectors.add(len(self.names), vector)
        if spans is not None:
            self.sources[len(self.names)] = source, spans
        if (name := name or self._id) and target is not None:
            self.places[len(self.names)] = self._place()
        self.names.append(name or self._place())
        self.targets.append(target)
        if self.skip_bad:
            for view in self.views.values():
                view.n_kept = view.nodes.size


@lru_cache(64)
def _facts_of_views(reading: Reading) -> list[tuple[str, set[Fact]]]:
    """Without the options that had no say."""
    readings = {PLAIN: reading, **dict(reading.each_view())}
    return [(view, {f for f in own.facts() if f[1] is not None}) for view, own in readings.items()]


def where(place: str, id: str | None) -> str:
    return f"{place}: " + (f"in {excerpt(id)}, " if id and id != place else "")
