"""Fuzz every reader: any input must give a sound forest or a ValueError.

    pip install atheris
    python fuzz/parsers.py CORPUS -max_total_time=600

CORPUS is a folder, which is seeded from the tests' samples. An input's first byte picks the format
and its second the options. To cover the compiled code too, build the package with CC=clang and
KTESN_CFLAGS="-fsanitize=fuzzer-no-link,address", and put atheris's asan_with_fuzzer.so in
LD_PRELOAD.
"""

import io
import runpy
import sys
import warnings
from pathlib import Path
from typing import Any

import atheris
import pyarrow
from pyarrow import parquet

with atheris.instrument_imports(include=["ktesn"]):
    from ktesn.io import parse, read
    from ktesn.io.options import OPTIONS
    from ktesn.io.registry import FORMATS as KNOWN_FORMATS

FORMATS = [None, *KNOWN_FORMATS]
CHOICES: list[dict[str, Any]] = [
    {},
    {"values": True, "words": False, "linkage": "node", "namespaces": False, "view": 1},
    {"unit": "function", "tree_column": "tree", "target_column": 0, "label_column": "form"},
    {"tree_column": [0, 1], "view": [0, 1], "group_column": "id", "label_key": "id"},
]
OWN_MESSAGES = ("<file>", "the option", "the records", "the Parquet file", "in <file>", "'")


def check(data: bytes) -> None:
    if len(data) < 2:
        return
    format = FORMATS[data[0] % len(FORMATS)]
    errors = "skip" if data[1] % 2 else "raise"
    offered = CHOICES[data[1] // 2 % len(CHOICES)]
    options = {name: offered[name] for name in offered if format in OPTIONS[name]["formats"]}
    try:
        trees = read(io.BytesIO(data[2:]), format, errors=errors, **options)
    except ValueError as error:
        # Any other message would be the Forest's refusal of what a reader built, or a library's.
        if not str(error).startswith(OWN_MESSAGES):
            raise
        return
    for forest in trees.forests.values():
        assert parse(forest.to_brackets()).to_brackets() == forest.to_brackets()


def seed(corpus: Path) -> None:
    corpus.mkdir(exist_ok=True)
    samples = runpy.run_path(str(Path(__file__).parents[1] / "tests/io/samples.py"))["SAMPLES"]
    for format, (_, text) in samples.items():
        for choice in (0, FORMATS.index(format)):
            (corpus / f"{format}-{choice}").write_bytes(bytes([choice, 0]) + text.encode())
    table = pyarrow.table({"tree": [{"a": [1.5, None], "b": "c"}], "target": ["x"]})
    parquet.write_table(table, file := io.BytesIO(), compression="none")
    (corpus / "parquet").write_bytes(bytes([FORMATS.index("parquet"), 0]) + file.getvalue())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) > 1 and not Path(sys.argv[1]).is_file():
        seed(Path(sys.argv[1]))
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
