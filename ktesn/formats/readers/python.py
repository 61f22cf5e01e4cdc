"""Python source, as the syntax trees of the running interpreter."""

import ast
import re
from collections.abc import Iterator
from functools import partial
from importlib.util import decode_source
from typing import Any

from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError
from ktesn.formats.source import Source

Function = ast.FunctionDef | ast.AsyncFunctionDef
# Python warns of "\d" and of 1if, and only a filter of the whole process could keep it quiet. So
# these are respelled with the same meaning before it sees them.
DOUBTFUL_ESCAPE = re.compile(r"""\\[^\n\\'"abfnrtvx0-3]""")
GLUED_KEYWORD = r"(?=(?:and|else|for|i[fns]|not|or)\b)"
GLUED_NUMBER = re.compile(rf"[0-9][.jJ]?{GLUED_KEYWORD}")
LITERAL = re.compile(
    r"""\#.*+ | (?P<prefix>\b[A-Za-z]{1,2})? (?P<quote>"{3}|'{3}|"|')
        (?s: [^\\"']++ | \\. | (?!(?P=quote))["'] )*+ (?P=quote)?"""
    rf"| (?P<number>\b(?!0[xX])\d[\d_.]*+(?:[eE][-+]?\d+)?[jJ]?){GLUED_KEYWORD}",
    re.VERBOSE,
)
ESCAPE = re.compile(r"\\([4-7][0-7]{2}|.)", re.DOTALL)


def read(source: Source, out: Collector) -> None:
    unit, values = out.deciding("unit", "module"), out.deciding("values", False)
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
    try:
        code = source.document
        code = decode_source(code) if isinstance(code, bytes) else code
        if DOUBTFUL_ESCAPE.search(code) or GLUED_NUMBER.search(code):
            code = LITERAL.sub(_respelled, code)
        return ast.parse(code)
    except (UnicodeError, LookupError) as error:
        raise FormatError(f"{error}; name its encoding (--encoding)") from None
    except SyntaxError as error:
        out.record(error.lineno or None)
        hint = "; name its encoding (--encoding)" if "encoding" in error.msg else ""
        raise FormatError(error.msg + hint) from None
    except ValueError as error:
        raise FormatError(str(error)) from None
    except (RecursionError, MemoryError):
        raise FormatError("the code is nested too deeply for Python's parser") from None


def _respelled(token: re.Match[str]) -> str:
    prefix = (token["prefix"] or "").lower()
    if token["number"]:
        return token[0] + " "
    if not token["quote"] or "\\" not in token[0] or prefix in ("r", "rb", "br", "rf", "fr"):
        return token[0]
    known = "\n\\'\"abfnrtvx01234567" + "NuU" * (prefix != "b")

    def respell(escape: re.Match[str]) -> str:
        if len(escape[1]) == 1:
            return escape[0] if escape[1] in known else "\\" + escape[0]
        code = int(escape[1], 8)
        return f"\\x{code % 256:02x}" if prefix == "b" else f"\\u{code:04x}"

    return ESCAPE.sub(respell, token[0])


def _functions(module: ast.Module) -> Iterator[Function]:
    """Every function, method and nested function, in the order of the source."""
    blocks = (ast.stmt, ast.excepthandler, ast.match_case)
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, Function):
            yield node
        pending += reversed([c for c in ast.iter_child_nodes(node) if isinstance(c, blocks)])
