"""The notations that users bring and we do not read, so that an error can name them."""

import re

from ktesn.io.errors import FormatError

_AS_XML = "; to take its tags as the labels, pass format='xml'"
_TO_BRACKETS = "; `discodop treetransforms` writes it as brackets"
_TO_IUPAC = "; GlycanFormatConverter or glycowork writes it as IUPAC-condensed"
_TO_NEWICK = "; DendroPy writes it as Newick"
_TO_SWC = "; MorphIO or xyz2swc writes it as SWC"
_TO_EDGES = "; load it with NetworkX, whose trees as_forest takes"
_XML = r"<(?:[\w.-]+:)?"

# Each one's name, how it starts, and what to do. For XML, the start is the root element.
FOREIGN = [
    ("NeXML", rf"{_XML}nexml\b", _TO_NEWICK + _AS_XML),
    (
        "TIGER-XML",
        rf"{_XML}(?:corpus|subcorpus|body|s)\b(?s:.{{,500000}}?)<terminals\b",
        _TO_BRACKETS + _AS_XML,
    ),
    ("Alpino XML", r"(?:<[^>]*+>\s*+){,3}<alpino_ds\b", _TO_BRACKETS + _AS_XML),
    ("CoreNLP's XML", r"<root>\s*<document>(?s:.{,500}?)<sentences\b", _AS_XML),
    ("GraphML or GEXF", rf"{_XML}(?:graphml|gexf)\b", _TO_EDGES + _AS_XML),
    ("GlycoCT or GLYDE in XML", r"<(?:sugar\b[^>]*+>\s*<residues|GlydeII)\b", _TO_IUPAC + _AS_XML),
    ("NeuroML or Neurolucida XML", rf"{_XML}(?:neuroml|morphml|mbf)\b", _TO_SWC + _AS_XML),
    (
        "AMR, in PENMAN notation",
        r"\(\s*[a-z]\w*(?:\s+/\s*[\w-]+(?:~\S+)?\s*(?::\w|\)$)|/\s*[\w-]+\s+:\w)",
        "",
    ),
    (
        "tree-sitter's output",
        r"\(\w+ (?:\[\d+, \d+\] - \[|; \[\d+, )|\([a-z_]+\s[\sa-z_()]{,500}?\b[a-z_]+: \([a-z_]",
        "; read the source code itself, as docs/copies.md shows",
    ),
    (
        "Neurolucida's ASC",
        r"""\(\s*(?:ImageCoords|Sections|Description\b.*"|Color\s+(?:RGB|\w+\)\s*;))"""
        r"""|\((?s:.{,200}?)\((?:CellBody|Axon|Dendrite|Apical)\)(?s:.{,200}?)\(\s*-?[\d.]+\s""",
        _TO_SWC,
    ),
    ("CCGbank's AUTO", r"\(<[TL] \S+ \S+ ", ""),
    ("a parse in square brackets", r"\[\.?\w+\s+\[\.?\w+\s", "; write round ones"),
    ("GlycoCT", r"RES\s+1[bsr]:", _TO_IUPAC),
    ("WURCS", r"WURCS=", _TO_IUPAC),
    ("LINUCS", r"\[\]\[[^]]+\]\{", _TO_IUPAC),
    ("GlycoWorkbench's GWS", r"(?:freeEnd|redEnd)--", _TO_IUPAC),
    ("Negra's export format", r"#(?:BOS \d|BOT [A-Z]|FORMAT \d)", _TO_BRACKETS),
    (
        "EXPLAIN's text",
        r"QUERY PLAN|.*\((?:cost=[\d.]+|actual time=)",
        "; use EXPLAIN (FORMAT JSON)",
    ),
    ("Graphviz's DOT", r"(?:strict\s+)?(?:di)?graph\s+(?:\S+\s*)?\{", _TO_EDGES),
    ("a list of typed dependencies", r"[\w:]+\(\S+-\d+, \S+-\d+\)$", "; write CoNLL-U instead"),
    (
        "Stockholm, CT or BPSEQ",
        r"# STOCKHOLM|1\s+[ACGU]\s+\d+\s+(?:2\s+\d+\s+1\s+)?2\s+[ACGU]\s",
        "",
    ),
    (
        "a Python or JavaScript literal",
        r"\[?\s*\{\s*(?:'[^'\n]*+'\s*:|\w+\s*:\s*(?:[\"'[]|[^{}\n]*,\s*\w+\s*:))",
        "; write JSON, as json.dumps does",
    ),
]
SIGNATURES = re.compile("|".join(f"({start})" for _, start, _ in FOREIGN), re.MULTILINE)


class ForeignNotation(FormatError):
    pass


def refuse_foreign(text: str, start: int = 0) -> None:
    if match := SIGNATURES.match(text, start, start + 2**19):
        name, _, advice = FOREIGN[(match.lastindex or 0) - 1]
        raise ForeignNotation(f"this is {name}, which ktesn does not read{advice}")
