"""NEXUS: blocks of commands, of which only those that name taxa or hold Newick trees are read."""

import re
from collections.abc import Iterable, Iterator

from ktesn.io._scanner import Scanner
from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import Reading
from ktesn.io.readers import newick
from ktesn.io.source import Source

QUOTED, COMMENT = r"(?<!\S)'(?:[^']|'')*+'", r"\[[^][]*+\]"
MATRIX = re.compile(rf"(?i)matrix\b(?:[^;'[]++|{QUOTED}|{COMMENT}|[^;])*+;?".encode())
FORMAT = re.compile(rb"(?i)(?:format|dimensions)\b[^;]*+;?")
WORD = re.compile(rf"{QUOTED}|(?:\{{[^{{}}]*+\}}|\([^()]*+\)|[^\s;])++|\n")
SET_OF_STATES = re.compile(r"\{[^{}]*+\}|\([^()]*+\)")


class Taxa(dict[str, str]):
    """What each leaf stands for: a taxon by its name, in any case, or else by its number."""

    def __init__(self, names: Iterable[str] = (), keys: Iterable[tuple[str, str]] = ()) -> None:
        self.names = list(names)
        exact = {name: name for name in self.names}
        spellings = {_folded(name): name for name in self.names}
        translated = {key: exact.get(n) or spellings.get(_folded(n), n) for key, n in keys}
        super().__init__(exact | translated)
        self._declared = {str(number): name for number, name in enumerate(self.names, 1)}
        self._declared |= {_folded(name): name for name in translated.values()} | spellings

    def __missing__(self, label: str) -> str:
        self[label] = name = self._declared.get(_folded(label), label)
        return name


def _folded(name: str) -> str:
    return name.casefold().replace("_", " ")


def read(source: Source, reading: Reading, out: Collector) -> None:
    source.allow_bad_bytes_in(newick.COMMENT)
    scanner = newick.scanner_of(source.text, reading, out)
    block = title = settings = ""
    taxa: dict[str, Taxa] = {}  # by their block's title; the latest have none too
    leaves = Taxa()
    has_trees = False
    while _next_command(scanner, out):
        if block in ("data", "characters"):
            if (command := scanner.take(FORMAT)) is not None:
                settings += command.lower()
                continue
            if (matrix := scanner.take(MATRIX)) is not None:
                taxa[""] = taxa.get("") or Taxa(_rows_of(matrix, settings))
                continue
        words, mark = scanner.nexus_words()
        if words and words[0].lower() == "#nexus":
            del words[0]
        command, *words = words or [""]
        match block, command.lower():
            case _, "begin":
                block, title, settings = "".join(words).lower(), "", ""
                leaves = taxa.get("", Taxa())
            case _, "end" | "endblock":
                block = ""
            case "taxa", "title":
                title = " ".join(words).lower()
            case "taxa" | "data" | "characters", "taxlabels":
                taxa[title] = taxa[""] = Taxa(words)
            case "trees", "link" if mark == "=" and "".join(words).lower() == "taxa":
                words, mark = scanner.nexus_words()
                leaves = taxa.get(" ".join(words).lower(), leaves)
            case "trees", "translate":
                leaves = Taxa(leaves.names, _translations(scanner, words, mark))
                continue
            case "trees", "tree" | "utree" | "tree*":
                has_trees = True
                _add_tree(scanner, " ".join(words).lstrip("* "), mark, leaves, out)
                continue
            case "trees", _ if mark == "=" and command.lower() not in ("link", "properties"):
                raise FormatError(f"expected a command such as 'tree', not {excerpt(command)}")
        while mark not in (";", ""):
            _, mark = scanner.nexus_words()
    newick.note_supports(scanner, reading, out)
    if not has_trees:
        out.record()
        raise FormatError("this NEXUS file has no tree in a TREES block")


def _next_command(scanner: Scanner, out: Collector) -> bool:
    scanner.more()
    out.record(scanner.line)  # the place of a comment that never closes
    found = scanner.pass_newick_comments()
    out.record(scanner.line)
    return found


def _rows_of(matrix: str, settings: str) -> list[str]:
    """The names in a matrix. An interleaved row ends with its line, and any other when full."""
    count = re.search(r"nchar\s*=\s*(\d{1,9})", settings)
    by_line = not count or bool(re.search(r"interleave(?!\s*=\s*no)", settings))
    names: dict[str, None] = {}
    awaited = 0.0
    for word in WORD.findall(re.sub(rf"({QUOTED})|{COMMENT}", r"\1", matrix[len("matrix") :])):
        if word == "\n":
            awaited = 0 if by_line else awaited
        elif awaited > 0:
            awaited -= 1 if "continuous" in settings else len(SET_OF_STATES.sub("?", word))
        else:
            names[word[1:-1].replace("''", "'") if word[0] == "'" else word] = None
            awaited = int(count[1]) if count and not by_line else float("inf")
    return list(names)


def _translations(scanner: Scanner, words: list[str], mark: str) -> Iterator[tuple[str, str]]:
    while True:
        if len(words) not in (0, 2) or mark not in (",", ";"):
            raise FormatError(
                f"expected a key and a name in translate, not {excerpt(' '.join(words) + mark)}"
            )
        if words:
            yield words[0], words[1]
        if mark == ";":
            return
        words, mark = scanner.nexus_words()


def _add_tree(scanner: Scanner, name: str, mark: str, leaves: Taxa, out: Collector) -> None:
    with out.record(scanner.line, name):
        if mark != "=":
            raise FormatError("expected '=' between the tree's name and its nodes")
        scanner.newick(leaves)
        out.keep()
        return
    if mark != ";":
        scanner.pass_broken_newick()
