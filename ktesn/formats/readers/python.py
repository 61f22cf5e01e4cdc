"""Python source, as the syntax trees of the running interpreter."""

import ast
import threading
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError
from ktesn.formats.source import Source

Function = ast.FunctionDef | ast.AsyncFunctionDef
# The warning filters belong to the process, and two threads could put them back out of turn.
FILTERS_LOCK = threading.Lock()


def read(source: Source, out: Collector, *, unit: str = "module", values: bool = False) -> None:
    describe_node = partial(describe, values=values)
    module = _parse(source, out)
    if unit == "module":
        out.nodes.unfold(module, describe_node)
        out.keep()
        return
    for function in _functions(module):
        with out.record(function.lineno):
            out.nodes.unfold(function, describe_node)
            out.keep(name=f"{source.name}:{function.lineno}:{function.name}")


def describe(node: Any, values: bool = False) -> tuple[str, list[Any]]:
    """A node's type and children. With `values`, names and constants are leaves among them."""
    if isinstance(node, str):
        return node, []
    if isinstance(node, ast.Constant | ast.MatchSingleton):
        return type(node).__name__, [_literal(node.value)] if values else []
    children: list[ast.AST | str] = []
    for field in node._fields:
        value = getattr(node, field, None)
        for item in value if isinstance(value, list) else (value,):
            if isinstance(item, ast.AST):
                if not isinstance(item, ast.expr_context):
                    children.append(item)
            elif values and isinstance(item, str):
                children.append(item)
    return type(node).__name__, children


def _literal(value: Any) -> str:
    # Python refuses to write a very long integer in decimal.
    return hex(value) if isinstance(value, int) and value.bit_length() > 2000 else repr(value)


def _parse(source: Source, out: Collector) -> ast.Module:
    document = source.document
    try:
        with FILTERS_LOCK, warnings.catch_warnings(action="ignore"):
            return ast.parse(document)
    except SyntaxError as error:
        out.record(error.lineno or None)
        hint = "; name its encoding (--encoding)" if "codec can't decode" in error.msg else ""
        raise FormatError(error.msg + hint) from None
    except ValueError as error:
        raise FormatError(str(error)) from None
    except (RecursionError, MemoryError):
        raise FormatError("the code is nested too deeply for Python's parser") from None


def _functions(module: ast.Module) -> Iterator[Function]:
    """Every function, method and nested function, in the order of the source."""
    blocks = (ast.stmt, ast.excepthandler, ast.match_case)
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, Function):
            yield node
        pending += reversed([c for c in ast.iter_child_nodes(node) if isinstance(c, blocks)])
