from collections.abc import Container, Sequence
from typing import Any

from ktesn.io._builder import Builder

class Document:
    kinds: list[str]
    keys: list[Any]
    texts: list[Any]
    met_values: bool
    met_numbers: bool
    met_reserved: bool
    names_nulls: bool
    def __init__(
        self, kinds: list[str], keys: list[Any], texts: list[Any], ends: Sequence[int]
    ) -> None: ...
    @staticmethod
    def of(root: Any) -> Document: ...
    def members(self, value: int) -> list[int]: ...
    def fields(self, value: int) -> dict[str, int]: ...
    def scalar(self, value: int | None) -> str | None: ...
    def add_keys(
        self,
        nodes: Builder,
        root: int,
        hidden: Container[str],
        reserved: Container[str],
        values: bool,
        measures: bool,
    ) -> None: ...
    def add_explicit(
        self,
        nodes: Builder,
        root: int,
        label_key: str,
        children_key: str,
        hidden: Container[str],
        measures: bool,
    ) -> None: ...
