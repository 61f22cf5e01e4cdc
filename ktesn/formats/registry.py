"""Each format's reader, by its name."""

from collections.abc import Callable
from functools import partial

from ktesn.formats import table
from ktesn.formats.collector import Collector
from ktesn.formats.readers import (
    bracket,
    conllu,
    curly,
    html,
    inex,
    iupac,
    json,
    kcf,
    kelp,
    newick,
    nexus,
    python,
    svmlight_tk,
    xml,
)
from ktesn.formats.source import Source

READERS: dict[str, Callable[[Source, Collector], None]] = {
    "bracket": bracket.read,
    "conllu": conllu.read,
    "csv": partial(table.read, ","),
    "curly": curly.read,
    "html": html.read,
    "inex": inex.read,
    "iupac": iupac.read,
    "json": json.read_document,
    "jsonl": json.read_lines,
    "kcf": kcf.read,
    "kelp": kelp.read,
    "newick": newick.read,
    "nexus": nexus.read,
    "python": python.read,
    "svmlight-tk": svmlight_tk.read,
    "tsv": partial(table.read, "\t"),
    "xml": xml.read,
}
