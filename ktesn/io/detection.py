"""Telling a file's format from its extension, or else from what only that format would show."""

import re
from functools import cache
from itertools import islice

from ktesn.io.errors import FormatError, excerpt
from ktesn.io.foreign import ForeignNotation, refuse_foreign
from ktesn.io.layout import SEPARATORS, WHOLE_LINE, Hints, find_layout
from ktesn.io.notations import JSON, is_tree, round_notation
from ktesn.io.readers import bracket, iupac, json, kcf, newick, parquet, rna, swc, workbook
from ktesn.io.request import Request
from ktesn.io.source import FORMAT_OF_SUFFIX, UTF16_MARKS, Source, suffix_of

MARKUP = ("html", "phyloxml", "xml")
ROOT_ELEMENT = re.compile(
    r"(?:\xef\xbb\xbf|\ufeff)?(?:\s++|<\?.*?\?>|<!--.*?-->|<!(?i:doctype)(?:[^[>]|\[.*?\])*+>)*+"
    r"(<(?:[\w.-]++:)?((?![\d.-])[^\s/<>():]++)[\s/>])",
    re.DOTALL,
)
PAGE = re.compile(r"<!doctype\s+html|<(?:html|meta|link|script|head|body)[\s>]", re.IGNORECASE)
CONTENT_LINE = re.compile(
    r"^[ \t]*+((?![#%;*]|//)\S.*|#(?:BO[ST] |FORMAT | STOCKHOLM|(?i: *global\.columns)).*)",
    re.MULTILINE,
)
# The lines by which a format names itself. KeLP's have something that SVM-light-TK's cannot.
KEYWORDS = {
    "kelp": r'(?=[^({|"]*\|[B<])(?:(?!qid|cost)[^\s|]+:[-+.\d]|.*\|(?:<|B\w+:[^|\s]*|BDV|BS)\|'
    r"|.*\|BV\|\s*+(?!\d+:)[^|#])",
    "svmlight-tk": r'[^({|"]*\|BT\|\s*[(|]',
    "kcf": kcf.START.pattern,
    "conllu": r"(?i)# *global\.columns",
}
SEPARATOR = re.compile(f"[{SEPARATORS}]")
ID_AND_TREE = rf"(?=[^\s\d]*\d){bracket.ID} +\("
# How a record of each other format starts, in the order in which they are tried.
OPENINGS = {
    "rna": rna.EVIDENCE.pattern,
    "newick": r"""(?:\[(?:&[^]]*+|[^]"]*+)\]\s*+)++\(|(?:[\w.-]++|'.*')[\d:.]*+;$""",
    "iupac": rf'(?!\(|.*\}}[ \t]*$)[^"\n]*?{iupac.LINKAGE.pattern}',
    "json": rf"{JSON.pattern}|\[\s*+(?:\]|true|false|null|\Z)|\{{\s++\}}",
    "curly": r"\{(?!\}[ \t]*$)",
    "bracket": rf"\(|{ID_AND_TREE}|{bracket.ID}\t *\(",
    "inex": r"[^\s():,;]+[ \t]*:[ \t]*[^\s(]+\(.*\$\)",
    "swc": swc.ROW.pattern,
    "conllu": r"\d+(?:[-.]\d+)?(?:(?:\t[^\t\n]*){5,8}\t *|(?: +\S+){5,8} +)(?:\d+|_)[ \t]",
}


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """At its first use, since most files have an extension that spares it."""
    return re.compile(pattern, re.MULTILINE)


def format_of(source: Source, request: Request) -> str:
    """The format that the file shows, or where it shows none, that of the training files."""
    like = request.like
    was_named = "format" in like.named
    try:
        format = _detect(source, request)
    except FormatError as error:
        if like.format is None or (isinstance(error, ForeignNotation) and not was_named):
            raise
        return like.format
    return like.format if was_named and format in MARKUP and like.format in MARKUP else format


def _detect(source: Source, request: Request) -> str:
    if isinstance(content := source.content, bytes):
        if parquet.is_shown_by(content):
            return "parquet"
        if workbook.is_shown_by(content):
            return "workbook"
    format = FORMAT_OF_SUFFIX.get(suffix_of(source.name))
    if format in (None, "xml"):
        format = _markup(source, format) or format
    if format in (None, "newick") and newick.NEXUS.match(source.text_with_bad_bytes):
        return "nexus"
    if format in (None, "tsv") and rna.has_classes(source) and not Hints.of(request).has_columns:
        return "rna"
    format = format or _from_text(source, request)
    return "jsonl" if format == "json" and json.has_a_document_a_line(source) else format


def _markup(source: Source, by_suffix: str | None) -> str | None:
    """Markup may declare its own encoding, so look at it before it is decoded."""
    head = source.document[: 2**19]
    if isinstance(head, bytes):
        head = head.decode("utf-16" if head[:2] in UTF16_MARKS else "latin-1", "replace")
    root = ROOT_ELEMENT.match(head)
    if root is None:
        return None
    page = None if by_suffix else PAGE.search(head, 0, root.end())
    if page and (page[0][1] == "!" or "<html" in head[:2000].lower()):
        return "html"
    refuse_foreign(head, root.start(1))
    return "phyloxml" if root[2].lower() == "phyloxml" else "xml"


def _from_text(source: Source, request: Request) -> str:
    """The first line may be a title or a bad record, so the first that shows a format counts."""
    text = source.text_with_bad_bytes
    lines = list(islice(CONTENT_LINE.finditer(text), 20))
    if not lines:
        return "bracket"
    stripped = [line[1].strip() for line in lines]
    for format, keyword in KEYWORDS.items():
        if any(map(_compiled(keyword).match, stripped)):
            return format
    first = stripped[0]
    if _is_table(text, stripped, request):
        return "csv"
    for line in lines:
        refuse_foreign(text, start := line.start(1))
        for format, opening in OPENINGS.items():
            if not _compiled(opening).match(text, start):
                continue
            if format == "iupac" and line is not lines[0] and not iupac.is_one_sugar(first):
                raise _either(first, "a glycan in 'iupac' or the header of a 'csv' file")
            if format == "bracket":
                return round_notation(text[text.index("(", start) :])
            if format != "swc" or swc.ROOT_ROW.search(text):
                return format
    source.check_text()
    for cell in re.split('[,\t;]"?', lines[-1][1], maxsplit=50):
        refuse_foreign(cell)
    if first == "{}":
        raise _either(first, "'json' or 'curly'")
    raise FormatError(f"cannot tell the format from {excerpt(first)}; name it with format=")


def _is_table(text: str, lines: list[str], request: Request) -> bool:
    """A text is a table if its lines are no notation that we read, and its cells are."""
    hints = Hints.of(request)
    has_marks = any(map(SEPARATOR.search, lines))
    if has_marks and not hints.has_columns and _are_in_a_notation(lines):
        return False
    if (first := lines[0])[0] in "([{":
        if hints.has_columns and rna.EVIDENCE.match(first):
            return find_layout(text, ",", hints).separator != WHOLE_LINE
        return any(mark in first and is_tree(first.partition(mark)[0]) for mark in "\t,|")
    if re.match(OPENINGS["inex"], first) or re.match(ID_AND_TREE, first):
        return False
    layout = find_layout(text, ",", hints)
    if any(re.match(OPENINGS["conllu"], line) for line in lines):  # a word may be anything
        return 2 * layout.n_trees >= len(lines)
    has_cells = layout.separator != WHOLE_LINE and layout.width >= hints.width
    has_trees = hints.has_columns or layout.n_trees > 0
    return layout.names(hints.tree_name) or (has_cells and has_trees)


def _are_in_a_notation(lines: list[str]) -> bool:
    """Whether the commas and tabs of these lines lie within their trees."""
    if all(map(iupac.is_glycan, lines)) or rna.is_shown_by(lines):
        return True
    return 2 * sum(map(_has_tabs_in_a_tree, lines)) > len(lines) or _has_tabs_in_a_tree(lines[0])


def _has_tabs_in_a_tree(line: str) -> bool:
    """Whether an id and a tab stand before a tree, and a later tab inside its brackets."""
    if not re.match(rf"{bracket.ID}\t *\(", line):
        return False
    _, cell, *rest = line.split("\t")
    return cell.count("(") > cell.count(")") and any("(" in part or ")" in part for part in rest)


def _either(line: str, choices: str) -> FormatError:
    return FormatError(f"{excerpt(line)} could be {choices}; choose with format=")
