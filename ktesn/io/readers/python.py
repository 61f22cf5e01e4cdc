"""Python source, as the syntax trees of the running interpreter."""

import re
from importlib.util import decode_source

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError
from ktesn.io.options import Reading
from ktesn.io.readers._syntax import add_source
from ktesn.io.request import Request
from ktesn.io.source import Source

# Python warns of "\d" and of 1if, and only a filter of the whole process could keep it quiet. So
# these are respelled with the same meaning before it sees them.
DOUBTFUL_ESCAPE = re.compile(r"""\\[^\n\\'"abfnrtvx0-3]""")
GLUED_KEYWORD = r"(?=(?:and|else|for|i[fns]|not|or)\b)"
GLUED_NUMBER = re.compile(rf"[0-9][.jJ]?{GLUED_KEYWORD}")
COMMENT_OR_STRING = re.compile(
    r"""#.*+|"(?:""(?:[^\\"]++|\\[\s\S]|"(?!""))*+""|(?:[^\\"\n]++|\\[\s\S])*+)"?"""
    r"""|'(?:''(?:[^\\']++|\\[\s\S]|'(?!''))*+''|(?:[^\\'\n]++|\\[\s\S])*+)'?"""
)
LITERAL = re.compile(
    rf"{COMMENT_OR_STRING.pattern}|\b(?!0[xX])\d[\d_.]*+(?:[eE][-+]?\d+)?[jJ]?{GLUED_KEYWORD}"
)
PREFIX = re.compile(r"(?:\b[A-Za-z]{1,2})?\Z")
ESCAPE = re.compile(r"\\([4-7][0-7]{2}|.)", re.DOTALL)


def settle(source: Source, request: Request) -> Reading:
    return request.settle("unit", values=request.given.get("values", bool(request.like.values)))


def read(source: Source, reading: Reading, out: Collector) -> None:
    out.depends_on(reading, "unit", "values")
    unit, values = reading.unit, bool(reading.values)
    try:
        functions = add_source(_code(source), unit == "function", values, out.nodes)
    except (UnicodeError, LookupError) as error:
        raise FormatError(f"{error}; name its encoding with encoding=") from None
    except SyntaxError as error:
        out.record(error.lineno or None)
        hint = "; name its encoding with encoding=" if "encoding" in error.msg else ""
        raise FormatError(error.msg + hint) from None
    except ValueError as error:
        raise FormatError(str(error)) from None
    except (RecursionError, MemoryError):
        raise FormatError("the code is nested too deeply for Python's parser") from None
    if unit == "module":
        out.keep()
    for line, name in functions:
        out.record(line).keep(name=f"{source.name}:{line}:{name}")


def _code(source: Source) -> str:
    code = source.document
    code = decode_source(code) if isinstance(code, bytes) else code
    if GLUED_NUMBER.search(code):
        return LITERAL.sub(_respelled, code)
    return COMMENT_OR_STRING.sub(_respelled, code) if DOUBTFUL_ESCAPE.search(code) else code


def _respelled(token: re.Match[str]) -> str:
    text, start = token[0], token.start()
    if text[0].isdecimal():
        return text + " "
    if "\\" not in text or text[0] == "#":
        return text
    prefix = PREFIX.findall(token.string[max(start - 3, 0) : start])[0].lower()
    if prefix in ("r", "rb", "br", "rf", "fr"):
        return text
    known = "\n\\'\"abfnrtvx01234567" + "NuU" * (prefix != "b")

    def respell(escape: re.Match[str]) -> str:
        if len(escape[1]) == 1:
            return escape[0] if escape[1] in known else "\\" + escape[0]
        code = int(escape[1], 8)
        return f"\\x{code % 256:02x}" if prefix == "b" else f"\\u{code:04x}"

    return ESCAPE.sub(respell, text)
