"""Each format's reader, by its name."""

from collections.abc import Callable
from functools import partial

from ktesn.io import table
from ktesn.io.collector import Collector
from ktesn.io.readers import (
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
    phyloxml,
    python,
    rna,
    sheets,
    svmlight_tk,
    swc,
    xml,
)
from ktesn.io.source import Source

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
    "parquet": sheets.read_parquet,
    "phyloxml": phyloxml.read,
    "python": python.read,
    "rna": rna.read,
    "svmlight-tk": svmlight_tk.read,
    "swc": swc.read,
    "tsv": partial(table.read, "\t"),
    "workbook": sheets.read_workbook,
    "xml": xml.read,
}
