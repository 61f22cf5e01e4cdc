"""Telling a file's format from its extension, or else from which reader accounts for its text."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from ktesn.formats.assembly import forest_in
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt
from ktesn.formats.layout import find_layout
from ktesn.formats.options import Reading
from ktesn.formats.readers import bracket, iupac, json, newick
from ktesn.formats.registry import READERS
from ktesn.formats.source import FORMAT_OF_SUFFIX, Source, suffix_of

MARKUP = re.compile(r"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff\0|\ufeff)?\s*<")
HTML = re.compile(r"<(?:(!doctype\s+html)|html[\s>])", re.IGNORECASE)
CONTENT_LINE = re.compile(r"^[ \t]*+(?![#%;*]|//)(\S.*)|^(?i:# *global\.columns)", re.MULTILINE)

# The lines by which a format names itself. KeLP's have something that SVM-light-TK's cannot.
KEYWORDS = {
    "kelp": r'(?=[^({|"]*\|[B<])(?:(?!qid|cost)[^\s|]+:[-+.\d]|.*\|(?:<|B\w+:[^|\s]*|BDV|BS)\|'
    r"|.*\|BV\|\s*+(?!\d+:)[^|#])",
    "svmlight-tk": r'[^({|"]*\|BT\|\s*[(|]',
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


class Trial(Collector):
    def __init__(self, reader: Callable[..., None], source: Source) -> None:
        super().__init__(skip_bad=True)
        with suppress(StopIteration), self.file(source.name, None):
            reader(source, self)
        self.nodes.truncate(self.views[""].n_kept)
        self.sound = bool(len(self)) and not self.skipped

    def record(self, *args: Any, **kwargs: Any) -> Any:
        if len(self) + len(self.skipped) >= 50:
            raise StopIteration
        return super().record(*args, **kwargs)

    def forest(self) -> Any:
        return forest_in(self)


def format_of(source: Source, like: Reading) -> str:
    """The format that the file shows, or where it shows none, that of the training files."""
    try:
        format = detect(source)
    except FormatError:
        if like.format is None:
            raise
        return like.format
    overruled = "format" in like.named and {format, like.format} <= {"html", "xml"}
    return (overruled and like.format) or format


def detect(source: Source) -> str:
    def exactly(format: str) -> str:
        return "jsonl" if format == "json" and json.has_a_document_a_line(source) else format

    def trial(format: str) -> Trial:
        return Trial(READERS[exactly(format)], source)

    format = FORMAT_OF_SUFFIX.get(suffix_of(source.name)) or _markup(source, trial)
    if format in (None, "newick") and newick.NEXUS.match(source.text):
        return "nexus"
    return exactly(format or _from_text(source.text, trial))


def _markup(source: Source, trial: Callable[[str], Trial]) -> str | None:
    """Markup may declare its own encoding, so look at it before it is decoded."""
    head = source.document[:2000]
    head = head.decode("latin-1") if isinstance(head, bytes) else head
    if not MARKUP.match(head):
        return None
    if not (page := HTML.search(head)):
        return "xml"
    roots = [] if page[1] else [tree.label.lower() for tree in trial("xml").forest()]
    return "xml" if roots and not roots[0].endswith("html") else "html"  # a feed may quote a page


def _from_text(text: str, trial: Callable[[str], Trial]) -> str:
    """The first line may be a title or a bad record, so the later ones count too."""
    matches = list(islice(CONTENT_LINE.finditer(text), 20))
    lines = [match[0].strip() for match in matches]
    if not lines:
        return "bracket"
    if named := _matching(KEYWORDS, lines):
        return named[0]
    first, formats = lines[0], _matching(STARTS, lines)
    if "newick" in formats and not newick.END.search(text):
        formats.remove("newick")
    # Brackets may hold commas too, so that reader would accept most of Newick.
    if re.match(STARTS["bracket"], first):
        tree = text[text.index("(", matches[0].start()) :]
        if newick.starts_with_fork(tree) or newick.ENDS_APART.search(text[-200:]):
            if "newick" in formats:
                return "newick"
            raise _either(first, "'bracket', or 'newick' without its ';'")
    if len(formats) == 1 and first[0] == "(" and first[-1] in "()":
        return formats[0]

    trials = {format: trial(format) for format in formats}
    if sound := [format for format in formats if trials[format].sound]:
        if len(sound) > 1:
            raise _either(first, " or ".join(map(repr, sound)))
        return sound[0]
    # The reader that finds the most trees of several nodes will say what is wrong with the rest.
    n_trees = {format: int(sum(each.forest().sizes > 1)) for format, each in trials.items()}
    if in_a_table := _trees_in_a_table(text, first):
        n_trees["csv"] = in_a_table
    if not n_trees:
        raise FormatError(
            f"cannot tell the format from {excerpt(first)}; name it with format= (--format)"
        )
    best = max(n_trees, key=n_trees.__getitem__)
    if best == "iupac" and not (iupac.LINKAGE.search(first) or iupac.is_one_sugar(first)):
        raise _either(first, "a glycan in 'iupac' or the header of a 'csv' file")
    return best


def _trees_in_a_table(text: str, first: str) -> int:
    layout = find_layout(text, ",", "tree")
    if first[0] in "({" or re.match(STARTS["json"], first):  # it may be a broken tree instead
        parted = layout.separator in first and layout.separator != ";"
        return layout.n_trees if parted and layout.tree_columns == [0] else 0
    return layout.n_trees + 1 if layout.names("tree") else layout.n_trees * (layout.width > 1)


def _matching(patterns: dict[str, str], lines: list[str]) -> list[str]:
    return [name for name, start in patterns.items() if any(map(re.compile(start).match, lines))]


def _either(line: str, choices: str) -> FormatError:
    return FormatError(f"{excerpt(line)} could be {choices}; choose with format= (--format)")
