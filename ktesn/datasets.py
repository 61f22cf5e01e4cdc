"""The public data sets of the benchmarks, downloaded once and checked.

Files are kept in the folder that KTESN_DATA names, by default ``~/.cache/ktesn``. Files that are
there already are read without any download.
"""

import hashlib
import os
import urllib.request
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

from ktesn._utils.files import replacing
from ktesn.io import read
from ktesn.trees import Forest

__all__ = ["fetch_inex2006", "fetch_trec"]

_SERVER = "https://raw.githubusercontent.com"
_MAX_BYTES = 2**24


class _Source(NamedTuple):
    folder: str
    remote: str
    checksums: dict[str, str]  # the training file, then the test file


_INEX = _Source(
    "inex2006",
    "diningphil/IOBHTMM/ec65ed575ec5fc92fd476de5be3b2628ec07614d/Inex",
    {
        "inex06.train.elastic.tree": (
            "87c3a2d28421d4871a1e5d02f7bc76f7a67d3eef15530b6667e2b0acba1a950a"
        ),
        "inex06.test.elastic.tree": (
            "87821dcb4c67a940dad1b92a25235a87b693fd1d38edca05cf825e1160527514"
        ),
    },
)
_TREC = _Source(
    "trec",
    "SAG-KeLP/kelp-full/da68b9153e5fc8791f02bc89d160a682aeb3f0ca/src/main/resources/qc",
    {
        "train_5500.coarse.klp.gz": (
            "ffae7694fc5664e228e4daf30bf17b93d987276e6c38cddca485a5a63beb0175"
        ),
        "TREC_10.coarse.klp.gz": "f2d72def84ecd6907b38e711f421016352ba8233505bbb3c849a140a57cf18f4",
    },
)


def _download(url: str, path: Path, checksum: str) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            data = response.read(_MAX_BYTES)
    except (OSError, HTTPException) as error:
        raise OSError(f"cannot download {url} ({error}); put a copy at {path}") from error
    if hashlib.sha256(data).hexdigest() != checksum:
        raise OSError(f"the download of {url} has the wrong checksum, and was not kept")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(data)


def _files(source: _Source) -> list[Path]:
    folder = Path(os.environ.get("KTESN_DATA") or "~/.cache/ktesn").expanduser() / source.folder
    for name, checksum in source.checksums.items():
        path = folder / name
        if not path.exists():
            _download(f"{_SERVER}/{source.remote}/{name}", path, checksum)
        elif hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
            raise ValueError(f"{path} has the wrong checksum; delete it to download it again")
    return [folder / name for name in source.checksums]


def fetch_inex2006() -> tuple[Forest, Forest]:
    """INEX 2006 (Denoyer and Gallinari): the structure of XML articles from 18 journals.

    Returns
    -------
    train, test : Forest
        The standard split of 6,053 and 6,054 trees, with their classes as `targets`.
    """
    train, test = (read(path, format="inex") for path in _files(_INEX))
    return train, test


def fetch_trec(view: str = "grct") -> tuple[Forest, Forest]:
    """TREC questions in six classes (Li and Roth), as parsed by the authors of KeLP.

    Parameters
    ----------
    view : "grct", "lct", "loct", "cgrct" or "clct", default="grct"
        Which of each question's trees to take.

    Returns
    -------
    train, test : Forest
        5,452 and 500 trees, with their classes as `targets`.
    """
    train, test = (read(path, format="kelp", view=view) for path in _files(_TREC))
    return train, test
