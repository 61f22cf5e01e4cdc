"""Telling a file's format from its extension, or else from its first lines."""

import re
from itertools import islice

from ktesn.formats.errors import FormatError, excerpt
from ktesn.formats.glycans import SPELLINGS
from ktesn.formats.iupac import LINKAGE
from ktesn.formats.layout import find_layout, folded
from ktesn.formats.notations import notation_of
from ktesn.formats.source import Source, suffix_of

# Extensions such as .txt and .tree serve several formats, and so say nothing.
SUFFIXES = {
    "bracket": (".mrg", ".ptb"),
    "conllu": (".conllu", ".conllx", ".conll"),
    "csv": (".csv",),
    "curly": (".curly",),
    "html": (".html", ".htm", ".xhtml"),
    "iupac": (".iupac",),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "kcf": (".kcf",),
    "kelp": (".klp",),
    "newick": (".nwk", ".newick", ".nw", ".nhx"),
    "python": (".py", ".pyi"),
    "tsv": (".tsv",),
    "xml": (".xml", ".svg"),
}
FORMAT_OF_SUFFIX = {suffix: format for format, suffixes in SUFFIXES.items() for suffix in suffixes}

# How a line of each format starts.
SIGNS = {
    "kelp": re.compile(r"[^({|]*\|(?:B\w*:[^|\s]*|<)\|"),
    "svmlight-tk": re.compile(r"[^({|]*\|BT\|"),
    "kcf": re.compile(r"ENTRY\s+(?:\S+\s+)?Glycan|NODE\s+\d+$", re.IGNORECASE),
    "conllu": re.compile(r"\d+(?:[-.]\d+)?(?:(?:\t[^\t]*){5}\t|(?: +\S+){5} +)(?:\d+|_)\s"),
    "inex": re.compile(r"[^\s():,;]+\s*:\s*[^\s(]+\(.*\$\)"),
}
JSON = re.compile(r'\{\s*"(?:[^"\\]|\\.)*+"\s*:|\[\s*(?:[]["{\d-]|true|false|null)')
CONTENT_LINE = re.compile(r"^[ \t]*+(?![#%;*]|//)(\S.*)", re.MULTILINE)
JSON_LINES = re.compile(r"\s*+[\[{].*[]}][ \t]*+\n\s*+[\[{]")
MARKUP = re.compile(r"\s*<")
HTML = re.compile(r"<!doctype\s+html|<html[\s>]", re.IGNORECASE)
LINES_PROBED = 20


def detect(source: Source) -> str:
    format = FORMAT_OF_SUFFIX.get(suffix_of(source.name)) or _from_text(source.text)
    return "jsonl" if format == "json" and _is_json_lines(source.text) else format


def _is_json_lines(text: str) -> bool:
    # A document laid out by hand may look alike, but it leaves its first bracket open.
    start = JSON_LINES.match(text)
    first_line = re.sub(r'"(?:[^"\\]|\\.)*+"?', "", start[0][:-1]) if start else "{"
    return sum(map(first_line.count, "[{")) == sum(map(first_line.count, "]}"))


def _from_text(text: str) -> str:
    if MARKUP.match(text):
        return "html" if HTML.search(text, 0, 2000) else "xml"
    matches = list(islice(CONTENT_LINE.finditer(text), LINES_PROBED))
    lines = [match[1].rstrip() for match in matches]
    if not lines:
        return "bracket"
    if lines == ["{}"]:
        raise _either("{}", "'json' or 'curly'")
    first = lines[0]
    if text[-200:].rstrip().endswith(";") and (first[0] in "([" or "#NEXUS" in text[:20].upper()):
        return "newick"
    if JSON.match(text, matches[0].start(1)) and not LINKAGE.search(first.partition('"')[0]):
        return "json"
    if first[0] in "({":
        return notation_of(first) or "bracket"
    return _from_lines(lines, text)


def _from_lines(lines: list[str], text: str) -> str:
    """The first line may be a title or a bad record, so the later ones count too."""
    first = lines[0]
    for line in lines:
        for format, sign in SIGNS.items():
            if sign.match(line):
                return format
    layout = find_layout(text, ",", "tree")
    if "tree" in map(folded, layout.header) or (layout.width > 1 and layout.tree_columns):
        return "csv"
    for line in lines:
        if line[0] in "({":
            return "jsonl" if JSON.match(line) else notation_of(line) or "bracket"
    if any(map(LINKAGE.search, lines)):
        if not (LINKAGE.search(first) or first.lower() in SPELLINGS):
            raise _either(first, "a glycan in 'iupac' or the header of a 'csv' file")
        return "iupac"
    if first.endswith(";") and (first[0] in "['" or " " not in first):
        return "newick"
    raise FormatError(
        f"cannot tell the format from {excerpt(first)}; name it with format= (--format)"
    )


def _either(line: str, choices: str) -> FormatError:
    return FormatError(f"{excerpt(line)} could be {choices}; choose with format= (--format)")
