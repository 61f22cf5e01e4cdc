"""Gathering the records of many files into one forest."""

from types import TracebackType
from typing import Self

from ktesn.formats._builder import Builder
from ktesn.formats.errors import FormatError, excerpt
from ktesn.formats.targets import MAX_TARGET_LENGTH, typed
from ktesn.formats.vectors import Row, Rows
from ktesn.trees import Forest


class Collector:
    """What every reader writes to.

    A reader adds each tree to `nodes` inside `with record(line)`, and then calls `keep`. A
    FormatError raised there is given its place; if bad records are skipped, it is noted and the
    half-built tree is dropped.
    """

    def __init__(self, *, skip_bad: bool) -> None:
        self.nodes = Builder()
        self.file = ""
        self.file_target: str | None = None  # overrides the records' own
        self.skipped: list[str] = []
        self._skip_bad = skip_bad
        self._names: list[str] = []
        self._targets: list[str] = []
        self._vectors = Rows()
        self._kept_nodes = 0
        self._line: int | None = None
        self._id: str | None = None

    def record(self, line: int | None = None, id: str | None = None) -> Self:
        """Start a record: on a line, or the whole file. An id names its tree."""
        self._line, self._id = line, id
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if not isinstance(error, FormatError):
            return False
        record = f"{self._place()} ({excerpt(self._id)[1:-1]})" if self._id else self._place()
        if not self._skip_bad:
            raise FormatError(f"{record}: {error}") from None
        self.skipped.append(f"{record}: {error}")
        self.nodes.truncate(self._kept_nodes)
        return True

    def _place(self) -> str:
        return self.file if self._line is None else f"{self.file}:{self._line}"

    def keep(
        self, *, name: str | None = None, target: str | None = None, vector: Row | None = None
    ) -> None:
        """Accept the tree that was just added."""
        target = self.file_target or target
        if target is not None:
            if len(target) > MAX_TARGET_LENGTH:
                raise FormatError(
                    f"the target {excerpt(target)} passes the limit of "
                    f"{MAX_TARGET_LENGTH:,} characters"
                )
            self._targets.append(target)
        if vector is not None:
            self._vectors.add(len(self._names), vector)
        self._names.append(name or self._id or self._place())
        self._kept_nodes = self.nodes.size

    def forest(self) -> Forest:
        """The kept trees. As with `+`, there are targets only if every tree has one."""
        n_trees = len(self._names)
        return Forest(
            *self.nodes.arrays(),
            names=self._names,
            targets=typed(self._targets) if 0 < n_trees == len(self._targets) else None,
            vectors=self._vectors.matrix(n_trees),
        )
