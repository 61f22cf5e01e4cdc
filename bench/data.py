"""Where the benchmarks find the public data sets."""

import os
from functools import cache
from pathlib import Path

import ktesn

OUTPUT = Path(__file__).parent / "output"
DATA = Path(os.environ.get("KTESN_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
if DATA.is_dir():
    os.environ["KTESN_DATA"] = str(DATA)


@cache
def splits(name: str) -> tuple[ktesn.Forest, ktesn.Forest]:
    """The training and test trees of "inex" or "trec"."""
    return {"inex": ktesn.datasets.fetch_inex2006, "trec": ktesn.datasets.fetch_trec}[name]()
