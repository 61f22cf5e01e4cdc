"""The formats, each with the functions that read it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ktesn.io import records, table
from ktesn.io.collector import Collector
from ktesn.io.languages import LANGUAGES
from ktesn.io.options import Reading
from ktesn.io.readers import (
    bracket,
    code,
    conllu,
    curly,
    delimited,
    html,
    inex,
    iupac,
    json,
    kcf,
    kelp,
    newick,
    nexus,
    parquet,
    phyloxml,
    python,
    rna,
    svmlight_tk,
    swc,
    workbook,
    xml,
)
from ktesn.io.request import Request
from ktesn.io.source import Source

Settle = Callable[[Any, Request], Reading]


class Format(NamedTuple):
    """`settle` finishes the options from a look at the content, and `read` parses it by them.

    The content is the Source itself, unless `load` makes a table or documents of it.
    """

    read: Callable[[Any, Reading, Collector], None]
    settle: Settle
    load: Callable[[Source, Request], Any] = lambda source, request: source

    def collect(self, name: str, source: Source, request: Request, out: Collector) -> None:
        content = self.load(source, request)
        reading = self.settle(content, request)
        out.note(reading, format=name)
        self.read(content, reading, out)


def _takes(*names: str, **fixed: Any) -> Settle:
    """For a format whose options do not depend on the content."""
    return lambda _, request: request.settle(*names, **fixed)


FORMATS = {
    "bracket": Format(bracket.read, _takes(notation="bracket")),
    "conllu": Format(conllu.read, _takes("label_column")),
    "csv": Format(table.read, table.settle, partial(delimited.load, ",")),
    "curly": Format(curly.read, _takes(notation="curly")),
    "html": Format(html.read, html.settle),
    "inex": Format(inex.read, _takes(notation="inex")),
    "iupac": Format(iupac.read, _takes(notation="iupac")),
    "json": Format(records.read, records.settle, json.load_documents),
    "jsonl": Format(records.read, records.settle, json.load_lines),
    "kcf": Format(kcf.read, _takes(notation="iupac")),
    "kelp": Format(kelp.read, kelp.settle, kelp.load),
    "newick": Format(newick.read, _takes(notation="newick")),
    "nexus": Format(nexus.read, _takes(notation="newick")),
    "parquet": Format(parquet.read, parquet.settle, parquet.load),
    "phyloxml": Format(phyloxml.read, _takes(notation="newick")),
    "python": Format(python.read, python.settle),
    "rna": Format(rna.read, _takes(notation="rna")),
    "svmlight-tk": Format(svmlight_tk.read, svmlight_tk.settle),
    "swc": Format(swc.read, _takes("measurements", unordered=True)),
    "tsv": Format(table.read, table.settle, partial(delimited.load, "\t")),
    "workbook": Format(table.read, workbook.settle, workbook.load),
    "xml": Format(xml.read, _takes("namespaces", "details")),
} | {name: Format(partial(code.read, each), _takes("unit")) for name, each in LANGUAGES.items()}
