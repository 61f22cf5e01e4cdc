from typing import Any

from ktesn.io._builder import Builder

def describe(node: Any, values: bool) -> tuple[str, list[Any]]: ...
def add_source(
    code: str, by_function: bool, values: bool, nodes: Builder
) -> list[tuple[int, str]]: ...
