"""Write the trees in the files in another format, so that they read back equal."""

import argparse
import gzip
import warnings

from ktesn.cli.reading import add_reading_flags, read_trees
from ktesn.cli.text import output, printable
from ktesn.formats.source import FORMAT_OF_SUFFIX, suffix_of
from ktesn.formats.writing import KEEP_TARGETS, WRITERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="by default standard output; .gz compresses"
    )
    parser.add_argument(
        "--to",
        type=str.lower,
        choices=WRITERS,
        help="by default what OUT's extension names, or else bracket",
    )
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    path = args.output or "-"
    format = args.to or FORMAT_OF_SUFFIX.get(suffix_of(path), "bracket")
    if format not in WRITERS:
        raise ValueError(f"cannot write {format}, only {', '.join(WRITERS)}")
    with output(path, args.files) as file:
        forest = read_trees(args.files, args, vectors=format == "svmlight-tk")
        text = "".join(WRITERS[format](forest))
        if file.isatty():
            text = printable(text.replace("\r\n", "\n"), keep="\t\n")
        content = text.encode("utf-8", "backslashreplace")
        file.write(gzip.compress(content, 6, mtime=0) if path.lower().endswith(".gz") else content)
    if forest.targets is not None and format not in KEEP_TARGETS:
        warnings.warn(
            f"{format} drops the targets; {', '.join(KEEP_TARGETS)} keep them", stacklevel=1
        )
