"""Telling a file's format from its extension, or else from which reader accounts for its text."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, Self

from ktesn.formats import bracket, iupac, json, newick, nexus
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt
from ktesn.formats.layout import ROWS_PROBED, find_layout
from ktesn.formats.source import FORMAT_OF_SUFFIX, Source, suffix_of

Readers = Mapping[str, Callable[..., None]]

MARKUP = re.compile(r"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff\0|\ufeff)?\s*<")
HTML = re.compile(r"<!doctype\s+html|<html[\s>]", re.IGNORECASE)
CONTENT_LINE = re.compile(r"^[ \t]*+(?![#%;*]|//)(\S.*)|^(?i:# *global\.columns)", re.MULTILINE)
NEWICK_END = re.compile(r";[ \t]*(?:\[|//|$)", re.MULTILINE)

# The lines by which a format names itself. KeLP's have something that SVM-light-TK's cannot.
KEYWORDS = {
    "kelp": r"(?=[^({|]*\|[B<])(?:(?!qid|cost)[^\s|]+:[-+.\d]|.*\|(?:<|B\w+:[^|\s]*|BDV|BS)\|"
    r"|.*\|BV\|\s*+(?!\d+:)[^|#])",
    "svmlight-tk": r"[^({|]*\|BT\|",
    "kcf": r"(?i)ENTRY\s+(?:\S+\s+)?Glycan|NODE\s+\d+$",
    "conllu": r"(?i)# *global\.columns",
}
# How a record of each other format can start. This only picks the readers that are worth a trial.
JSON_KEY = r'\s*"(?:[^"\\]|\\.)*+"\s*:'
STARTS = {
    "json": rf'\{{(?:{JSON_KEY}|\}}?$)|\[\s*(?:[]["{{\d-]|true|false|null|$)',
    "newick": r"[(\[']|[\w.-]+;$",
    "bracket": rf"\(|(?=\D*\d){bracket.ID} +\(|{bracket.ID}\t\s*\(.*\t",
    "conllu": r"\d+(?:[-.]\d+)?(?:(?:\t[^\t]*){7}|(?: +\S+){7})",
    "inex": r"[^\s():,;]+\s*:\s*[^\s(]+\(.*\$\)",
    "curly": rf"\{{(?!{JSON_KEY}|$)",
    "iupac": rf'(?!\()[^"]*?{iupac.LINKAGE.pattern}',
}


def detect(source: Source, readers: Readers) -> str:
    format = FORMAT_OF_SUFFIX.get(suffix_of(source.name)) or _markup(source)
    if format in (None, "newick") and nexus.is_nexus(source.text):
        return "nexus"
    return _exactly(format or _from_text(source, readers), source)


def _exactly(format: str, source: Source) -> str:
    return "jsonl" if format == "json" and json.has_a_document_a_line(source) else format


def _markup(source: Source) -> str | None:
    """Markup may declare its own encoding, so look at it before it is decoded."""
    head = source.document[:4000]
    head = head.decode("latin-1") if isinstance(head, bytes) else head
    return ("html" if HTML.search(head, 0, 2000) else "xml") if MARKUP.match(head) else None


def _from_text(source: Source, readers: Readers) -> str:
    """The first line may be a title or a bad record, so the later ones count too."""
    matches = list(islice(CONTENT_LINE.finditer(source.text), 20))
    lines = [match[0].strip() for match in matches]
    if not lines:
        return "bracket"
    if named := _matching(KEYWORDS, lines):
        return named[0]
    first, formats = lines[0], _matching(STARTS, lines)
    if "newick" in formats and not NEWICK_END.search(source.text):
        formats.remove("newick")
    if re.match(STARTS["bracket"], first) and newick.starts_with_fork(
        source.text[source.text.index("(", matches[0].start()) :]
    ):
        if "newick" in formats:
            return "newick"
        raise _either(first, "'bracket', or 'newick' without its ';'")
    may_be_table = not (first[0] in "({" or re.match(STARTS["json"], first))
    if len(formats) == 1 and not may_be_table:
        return formats[0]

    trials = {format: _Trial.of(readers[_exactly(format, source)], source) for format in formats}
    sound = [format for format, trial in trials.items() if len(trial) and not trial.skipped]
    if len(sound) > 1:
        raise _either(first, " or ".join(map(repr, sound)))
    if sound:
        return sound[0]
    # The reader that finds the most trees of several nodes will say what is wrong with the rest.
    n_trees = {format: int(sum(trial.forest().sizes > 1)) for format, trial in trials.items()}
    if may_be_table:
        layout = find_layout(source.text, ",", "tree")
        if layout.names("tree") or (layout.width > 1 and layout.n_trees):
            n_trees["csv"] = layout.n_trees + layout.names("tree")
    if not n_trees:
        raise FormatError(
            f"cannot tell the format from {excerpt(first)}; name it with format= (--format)"
        )
    best = max(n_trees, key=n_trees.__getitem__)
    if best == "iupac" and not (iupac.LINKAGE.search(first) or iupac.is_one_sugar(first)):
        raise _either(first, "a glycan in 'iupac' or the header of a 'csv' file")
    return best


def _matching(patterns: dict[str, str], lines: list[str]) -> list[str]:
    return [name for name, start in patterns.items() if any(map(re.compile(start).match, lines))]


def _either(line: str, choices: str) -> FormatError:
    return FormatError(f"{excerpt(line)} could be {choices}; choose with format= (--format)")


class _Trial(Collector):
    """What a reader makes of a file's first records."""

    class Over(Exception):
        pass

    @classmethod
    def of(cls, reader: Callable[..., None], source: Source) -> Self:
        trial = cls(skip_bad=True, wants_vectors=False)
        with suppress(cls.Over), trial.file(source.name, None):
            reader(source, trial)
        return trial

    def record(self, *args: Any, **kwargs: Any) -> Self:
        if len(self) + len(self.skipped) >= ROWS_PROBED:
            raise self.Over
        return super().record(*args, **kwargs)
