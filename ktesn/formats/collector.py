"""Gathering the records of many files into one forest."""

from collections.abc import Callable
from contextlib import suppress
from types import TracebackType
from typing import Any, Self

from numpy.typing import NDArray

from ktesn.formats._builder import Builder
from ktesn.formats.errors import FormatError, excerpt, too_long
from ktesn.formats.options import Fact, Reading
from ktesn.formats.source import Source
from ktesn.formats.targets import MAX_TARGET_LENGTH, stray_among_numbers, typed
from ktesn.formats.vectors import Row, Rows
from ktesn.trees import Forest
from ktesn.trees._shape import tree_offsets

MASKED_ROOT = "ROOT"
RECORDS_TRIED = 50


class Collector:
    """What every reader writes to.

    Inside `with record(line)`, a reader adds a tree to `nodes` and calls `keep`. If bad records
    are skipped, a FormatError raised there is noted and the half-built tree is dropped. Any other
    ValueError means that the options are wrong, and always ends the reading.
    """

    def __init__(
        self,
        given: dict[str, Any] | None = None,
        like: Reading | None = None,
        *,
        skip_bad: bool = False,
        wants_vectors: bool = False,
    ) -> None:
        """Unlike a `given` option, one from the reading to be `like` need not fit the files."""
        self.given, self.like = given or {}, like or Reading()
        self._options = self.like.options() | self.given
        self._facts: set[Fact] = set()
        self.nodes = Builder()
        self.wants_vectors = wants_vectors
        self.expects_targets = False  # in this file, a record without one is bad
        self.skipped: list[tuple[str, str]] = []  # each place and cause
        self.doubts: dict[str, str] = {}  # each with the first place that raised it
        self._skip_bad = skip_bad
        self._file = ""
        self._file_target: str | None = None
        self._names: list[str] = []
        self._targets: list[str] = []
        self._vectors = Rows()
        self._kept_nodes = 0
        self.record()

    def __len__(self) -> int:
        return len(self._names)

    def option(self, name: str, default: Any = None) -> Any:
        return self._options.get(name, default)

    def settle(self, name: str, value: Any, decisive: bool = False) -> None:
        """Note an option as resolved. It is decisive if another value would give other trees."""
        self._facts.add((name, value, decisive))

    def deciding(self, name: str, default: Any) -> Any:
        """An option that shapes every tree."""
        self.settle(name, value := self.option(name, default), decisive=True)
        return value

    def file(self, name: str, target: str | None) -> Self:
        """Start a file, which is a record too. Its target overrides those of its trees."""
        self._file, self._file_target, self.expects_targets = name, target, False
        return self.record()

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
        if not (self._skip_bad and isinstance(error, FormatError)):
            return False
        self.skipped.append((self.where(), str(error)))
        self.nodes.truncate(self._kept_nodes)
        return True

    def warn(self, doubt: str) -> None:
        """Note something to tell the user once, however many files share it."""
        self.doubts.setdefault(doubt, self._file)

    def where(self) -> str:
        """What starts a message about the record that was last started."""
        return f"{self._place()}: " + (f"in {excerpt(self._id)}, " if self._id else "")

    def _place(self) -> str:
        place = self._file if self._line is None else f"{self._file}:{self._line}"
        return place if self._item is None else f"{place}[{self._item}]"

    def keep(
        self, *, name: str | None = None, target: str | None = None, vector: Row | None = None
    ) -> None:
        """Accept the tree that was just added."""
        if target := self._file_target or target:
            if len(target) > MAX_TARGET_LENGTH:
                raise too_long("target", target, MAX_TARGET_LENGTH)
            self._targets.append(target)
        elif self.expects_targets:
            raise FormatError("the target is missing")
        if vector is not None:
            self._vectors.add(len(self._names), vector)
        self._names.append(name or self._id or self._place())
        self._kept_nodes = self.nodes.size

    def forest(self, named: bool = True) -> Forest:
        """The kept trees. As with `+`, there are targets only if every tree has one."""
        symbols, labels, degrees = self.nodes.arrays()
        roots = tree_offsets(degrees)[:-1]
        root_labels = [symbols[code] for code in labels[roots].tolist()]
        if at_roots := self.option("targets") == "root":
            self.settle("targets", "root")
            self._targets = self._root_targets(root_labels) if named else []
        mask = self.option("mask", "root" if at_roots else "none")
        self.settle("mask", mask, mask != "none" or set(root_labels) != {MASKED_ROOT})
        if mask != "none":
            labels[roots] = len(symbols)  # a target must not stay in the tree that predicts it
            symbols.append(MASKED_ROOT)
        return Forest(
            symbols,
            labels,
            degrees,
            names=self._names if named else None,
            measurements=self.nodes.measurements(),
            reading=Reading.of(self._facts, self.given),
            targets=self._typed_targets()
            if named and 0 < len(self) == len(self._targets)
            else None,
            vectors=self._vectors.matrix(len(self)) if named else None,
        )

    def _root_targets(self, labels: list[str]) -> list[str]:
        for name, label in zip(self._names, labels, strict=True):
            if not 0 < len(label) <= MAX_TARGET_LENGTH:
                raise ValueError(
                    f"{name}: the root's label {excerpt(label)} cannot be a target, "
                    f"which has 1 to {MAX_TARGET_LENGTH:,} characters"
                )
        return labels

    def _typed_targets(self) -> NDArray[Any]:
        targets = typed(self._targets)
        if targets.dtype.kind in "UO" and (stray := stray_among_numbers(self._targets)) is not None:
            cell = excerpt(self._targets[stray])
            doubt = f"the target {cell} is not a plain number, so all the targets are strings"
            self.doubts[doubt] = self._names[stray]
        return targets


class Trial(Collector):
    """What a reader makes of a file's first records."""

    class Over(Exception):
        pass

    def __init__(self, reader: Callable[..., None], source: Source) -> None:
        super().__init__(skip_bad=True)
        with suppress(self.Over), self.file(source.name, None):
            reader(source, self)
        self.nodes.truncate(self._kept_nodes)
        self.sound = bool(len(self)) and not self.skipped

    def record(self, *args: Any, **kwargs: Any) -> Self:
        if len(self) + len(self.skipped) >= RECORDS_TRIED:
            raise self.Over
        return super().record(*args, **kwargs)
