"""The flags by which every command reads trees."""

import argparse
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ktesn.formats import FormatError
from ktesn.formats.reading import CHOICES, SWITCHES, read_with
from ktesn.trees import Forest

# These decide which tree a record becomes, so a model remembers them.
SHAPING = {
    "view": "kelp, svmlight-tk: which tree of a line, by name or from 0",
    "words": "bracket: keep bare words as leaves (default: yes)",
    "label_column": "conllu: the column of labels, or several: deprel,upos,form (default: upos)",
    "linkage": "iupac, kcf: where a linkage goes (default: label)",
    "namespaces": "xml: keep namespaces in labels (default: yes)",
    "unit": "python: what makes one tree (default: module)",
    "values": "json, python: add scalars and identifiers as leaves (default: no)",
    "explicit": "json: read label/children objects as trees (default: guessed)",
    "tree_column": "csv, tsv, json: the trees' column, by name or from 0",
}
OF_THE_FILE = {
    "target_column": "csv, tsv, json, kelp: the targets' column (default: target)",
    "name_column": "csv, tsv, json: the names' column (default: name or id)",
    "notation": "csv, tsv, json: how a cell writes its tree (default: guessed)",
}


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading", "A FILE may be gzipped, a folder, or - for stdin.")
    group.add_argument(
        "--format",
        type=str.lower,
        choices=CHOICES["format"],
        metavar="NAME",
        help=f"by default found from each file: {', '.join(CHOICES['format'])}",
    )
    group.add_argument("--encoding", metavar="NAME", help="such as cp1252 (default: UTF-8)")
    group.add_argument("--skip-bad", action="store_true", help="drop bad records, and sum them up")
    group.add_argument("--list-bad", action="store_true", help="drop bad records, and list each")
    group.add_argument(
        "--targets",
        type=str.lower,
        choices=CHOICES["targets"],
        help="take targets from the subfolders' names, or from the roots' labels",
    )
    for name, help in (SHAPING | OF_THE_FILE).items():
        flag = "--" + name.replace("_", "-")
        if name in SWITCHES:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=help)
        elif name in CHOICES:
            group.add_argument(flag, type=str.lower, choices=CHOICES[name], help=help)
        else:
            group.add_argument(flag, metavar="NAME", help=help)


def shaping_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options given that decide which tree a record becomes."""
    return _shaping(vars(args))


def _shaping(options: dict[str, Any]) -> dict[str, Any]:
    shaping = {name: options[name] for name in SHAPING if options.get(name) is not None}
    # A root that gave its label as the target has lost it.
    return shaping | {"targets": "root"} if options.get("targets") == "root" else shaping


def read_trees(
    paths: Sequence[str],
    args: argparse.Namespace,
    like: Any = None,
    *,
    vectors: bool = False,
) -> Forest:
    """The files as one forest. `remembered` options apply where no flag overrides them."""
    skips = args.skip_bad or args.list_bad
    given = {
        "format": args.format,
        "errors": "skip" if skips else "raise",
        "targets": args.targets,
        "vectors": vectors,
    }
    defaults = _shaping(like if isinstance(like, dict) else like.options() if like else {})
    flags = shaping_options(args) | {name: getattr(args, name) for name in OF_THE_FILE}
    if getattr(args, "against", None):  # a flag may be meant for the other side's files
        defaults |= flags
    else:
        given |= flags
    try:
        forest = read_with(paths, args.encoding, given, defaults)
    except FormatError as error:
        if skips or "(--" in str(error):  # the message already names a better flag
            raise
        raise FormatError(f"{error} (--skip-bad leaves bad records out)") from None
    if not len(forest):
        raise ValueError(f"there are no trees in {', '.join(paths)}")
    if args.targets == "root" and _inner_labels_are_targets(forest):
        warnings.warn(
            "the nodes below the roots are labelled with targets too, which gives the answers "
            "away; mask them first with Forest.relabel",
            stacklevel=1,
        )
    return forest


def _inner_labels_are_targets(forest: Forest) -> bool:
    inner = forest.degrees > 0
    inner[forest.offsets[:-1]] = False
    labels = {forest.symbols[code] for code in np.unique(forest.labels[inner])}
    targets = set() if forest.targets is None else set(map(str, forest.targets))
    return bool(labels) and labels <= targets
