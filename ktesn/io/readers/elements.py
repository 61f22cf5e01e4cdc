"""The details of XML's and HTML's elements: their class words, and their text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ktesn.io.collector import Collector
from ktesn.io.options import Reading

DESCRIBING = "class", "id", "role"
MOST_CLASS_WORDS, LONGEST_CLASS_WORD = 16, 40
# Digits and punctuation part words, and so does the capital in "mainNav".
CLASS_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[^\W\d_][^\W\d_A-Z]+")
UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Han: a word a character
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")

NOT_TEXT = frozenset({"script", "style"})
# HTML's elements that do not start a line.
INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|label|mark|nobr|q|s|samp|small|"
    "span|strike|strong|sub|sup|time|tt|u|var|wbr"
)


@lru_cache(4096)
def _class_leaves(text: str) -> list[str]:
    """A dot sets a word apart from the tag of the same name."""
    words = (word.lower() for word in CLASS_WORD.findall(text) if len(word) <= LONGEST_CLASS_WORD)
    return [f".{word}" for word in dict.fromkeys(words)][:MOST_CLASS_WORDS]


@dataclass(slots=True)
class _Open:
    label: str
    node: int
    is_link: bool  # whether it is an <a>, or lies in one
    own_text: list[str]


class DetailedElements:
    """Adds one document's tree as its parser reports the elements and the text."""

    def __init__(self, out: Collector, is_html: bool) -> None:
        self._out, self._is_html = out, is_html
        self._path: list[_Open] = []
        self._pieces: list[str] = []
        self._length = 0
        self._spans: list[list[int]] = []

    def _write(self, text: str) -> None:
        self._pieces.append(text)
        self._length += len(text)

    def _break_line(self, label: str) -> None:
        starts_line = self._is_html and not INLINE.fullmatch(label)
        if starts_line and self._pieces and self._pieces[-1] != "\n":
            self._write("\n")

    def open(self, label: str, attributes: Mapping[str, str | None]) -> None:
        self._break_line(label)
        if self._path:
            self._path[-1].own_text.append(" ")
        is_link = label == "a" or bool(self._path and self._path[-1].is_link)
        self._path.append(_Open(label, len(self._spans), is_link, []))
        self._out.nodes.open(label)
        self._spans.append([self._length, self._length])
        for leaf in _class_leaves(" ".join(attributes.get(name) or "" for name in DESCRIBING)):
            self._out.nodes.open(leaf)
            self._out.nodes.close()
            self._spans.append([self._length, self._length])

    def text(self, text: str) -> None:
        if self._path and not (self._is_html and self._path[-1].label in NOT_TEXT):
            self._write(text)
            self._path[-1].own_text.append(text)

    def close(self) -> None:
        element = self._path.pop()
        self._spans[element.node][1] = self._length
        self._break_line(element.label)
        if n_words := WORD.subn("", "".join(element.own_text))[1]:
            self._out.nodes.measure("words", n_words)
            if self._is_html:
                self._out.nodes.measure("linked", element.is_link)
        self._out.nodes.close()

    def keep(self) -> None:
        self._out.keep(source="".join(self._pieces), spans=np.array(self._spans, np.int32))


class PlainElements:
    """Adds the elements alone."""

    text = None

    def __init__(self, out: Collector) -> None:
        self._nodes, self.close, self.keep = out.nodes, out.nodes.close, out.keep

    def open(self, label: str, attributes: object) -> None:
        self._nodes.open(label)


Elements = DetailedElements | PlainElements


def elements_for(reading: Reading, out: Collector, is_html: bool) -> Elements:
    out.depends_on(reading, "details")
    return DetailedElements(out, is_html) if reading.details else PlainElements(out)
