"""NEXUS: blocks of commands, of which only those that name taxa or hold Newick trees are read."""

from collections.abc import Iterator

from ktesn.formats._scanner import Scanner
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt
from ktesn.formats.readers import newick
from ktesn.formats.source import Source


class _Leaves(dict[str, str]):
    def __missing__(self, label: str) -> str:
        return label


def read(source: Source, out: Collector) -> None:
    scanner = newick.scanner_of(source.text, out)
    block = title = ""
    taxa: dict[str, dict[str, str]] = {}  # by their block's title; the latest have none too
    leaves: dict[str, str] = {}
    has_trees = False
    while _next_command(scanner, out):
        words, mark = scanner.nexus_words()
        if words and words[0].lower() == "#nexus":
            del words[0]
        command, *words = words or [""]
        match block, command.lower():
            case _, "begin":
                block, title = "".join(words).lower(), ""
                leaves = taxa.get("", {})
            case _, "end" | "endblock":
                block = ""
            case "taxa", "title":
                title = " ".join(words).lower()
            case "taxa", "taxlabels":
                taxa[title] = taxa[""] = _numbered(words)
            case "trees", "link" if mark == "=" and "".join(words).lower() == "taxa":
                words, mark = scanner.nexus_words()
                leaves = taxa.get(" ".join(words).lower(), leaves)
            case "trees", "translate":
                leaves = dict(_translations(scanner, words, mark))
                continue
            case "trees", "tree" | "utree" | "tree*":
                has_trees = True
                _add_tree(scanner, " ".join(words).lstrip("* "), mark, leaves, out)
                continue
            case "trees", _ if mark == "=" and command.lower() not in ("link", "properties"):
                raise FormatError(f"expected a command such as 'tree', not {excerpt(command)}")
        while mark not in (";", ""):
            _, mark = scanner.nexus_words()
    newick.settle(scanner, out)
    if not has_trees:
        out.record()
        raise FormatError("this NEXUS file has no tree in a TREES block")


def _next_command(scanner: Scanner, out: Collector) -> bool:
    scanner.more()
    out.record(scanner.line)  # the place of a comment that never closes
    found = scanner.pass_newick_comments()
    out.record(scanner.line)
    return found


def _numbered(taxa: list[str]) -> dict[str, str]:
    """A leaf may give its taxon's number, unless that is some taxon's name."""
    return {str(number): name for number, name in enumerate(taxa, 1)} | {n: n for n in taxa}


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


def _add_tree(
    scanner: Scanner, name: str, mark: str, leaves: dict[str, str], out: Collector
) -> None:
    with out.record(scanner.line, name):
        if mark != "=":
            raise FormatError("expected '=' between the tree's name and its nodes")
        scanner.newick(_Leaves(leaves))
        out.keep()
        return
    if mark != ";":
        scanner.pass_broken_newick()
