"""Python source, as the syntax trees of the running interpreter."""

import re
from importlib.util import decode_source
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError
from ktesn.io.offsets import in_characters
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
        text = source.document
        text = decode_source(text) if isinstance(text, bytes) else text
        code, growths = _without_warnings(text)
        functions, places = add_source(code, unit == "function", values, out.nodes)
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
    spans = _spans(places, code, growths)
    if unit == "module":
        spans[0] = 0, len(text)
        out.keep(source=text, spans=spans)
    for line, name, size in functions:
        own, spans = spans[:size], spans[size:]
        out.record(line).keep(name=f"{source.name}:{line}:{name}", source=text, spans=own)


def _without_warnings(text: str) -> tuple[str, list[tuple[int, int]]]:
    """The respelled code, and places in it with how many characters it has gained up to there."""
    growths = [(0, 0)]

    def respell(token: re.Match[str]) -> str:
        new = _respelled(token)
        if new != token[0]:
            gained = growths[-1][1] + len(new) - len(token[0])
            growths.append((token.end() + gained, gained))
        return new

    if GLUED_NUMBER.search(text):
        text = LITERAL.sub(respell, text)
    elif DOUBTFUL_ESCAPE.search(text):
        text = COMMENT_OR_STRING.sub(respell, text)
    return text, growths


def _spans(places: NDArray[np.int32], code: str, growths: list[tuple[int, int]]) -> NDArray[Any]:
    """From lines and columns in the respelled code to offsets in the text."""
    encoded = code.encode()
    line_ends = np.flatnonzero(np.frombuffer(encoded, np.uint8) == ord("\n"))
    line_starts = np.concatenate([[0, 0], line_ends + 1])  # line 0 is that of nodes without a place
    spans = in_characters(line_starts.take(places[:, ::2], mode="clip") + places[:, 1::2], encoded)
    if len(growths) > 1:
        ends, gained = np.array(growths, np.int32).T
        spans -= gained[ends.searchsorted(spans, "right") - 1]
    return spans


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
