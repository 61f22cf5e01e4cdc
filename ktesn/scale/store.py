"""Writing a Gram matrix to a Zarr store, in a way that survives being killed.

The matrix grows in NAME.partial and takes its name only when whole. A journal there says which
job it belongs to and how many pieces are on the disk. A lock keeps a second writer out.
The store is plain, uncompressed Zarr 3, with the job in its attribute "ktesn_parameters".
"""

import errno
import json
import os
import shutil
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from ktesn._utils.extras import require
from ktesn._utils.files import Kind, replacing, sole_writer, sync
from ktesn._utils.flags import as_flags, flag_of
from ktesn._utils.memory import gigabytes
from ktesn._utils.workers import Workers
from ktesn.kernels.bands import COMPLETE, Bands, Pair, Source, mark_complete
from ktesn.persist.legacy.journal import ALWAYS_DIGESTED, reading_hint, todays_parameters

JOURNAL_VERSION = 1


def _holds_only(folder: Path, *names: str) -> bool:
    litter = ".journal.json.", ".DS_Store"  # the journal's draft and lock, and the Finder's file
    return folder.is_dir() and all(n in names or n.startswith(litter) for n in os.listdir(folder))


def _is_store(path: Path) -> bool:
    metadata = path / "zarr.json"
    ours = metadata.is_file() and COMPLETE.encode() in metadata.read_bytes()
    return ours and _holds_only(path, "zarr.json", "c")


def _is_draft(path: Path) -> bool:
    begun = (path / "journal.json").is_file()
    return _holds_only(path, *(("journal.json", "array", "replaced") if begun else ()))


STORE = Kind("a Gram matrix that ktesn wrote", _is_store)
DRAFT = Kind("an unfinished Gram matrix", _is_draft)


def _described(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters as JSON. Label vectors are too many to list, so a digest stands for them."""
    if (vectors := parameters.get("label_vectors")) is None:
        return parameters
    digest = sha256(json.dumps(list(vectors)).encode() + np.array(list(vectors.values())).tobytes())
    return parameters | {"label_vectors": digest.hexdigest()}


def _difference(begun: dict[str, Any]) -> str:
    """What a run had where this one differs, as the user would name it."""
    if "kernel" in begun:
        return as_flags({"kernel": begun["kernel"]})
    parts = ["other trees or reading flags"] if begun.keys() & {"trees", "layout"} else []
    flags = {name: value for name, value in begun.items() if name not in ("trees", "layout")}
    for name in [name for name in flags if "vector" in name or name in ("pair", "symmetric")]:
        if not flags[name] or name == "label_vectors":  # no flag turns these off
            parts.append(f"{'other' if flags.pop(name) else 'no'} {flag_of(name)}")
    return " and ".join(filter(None, [as_flags(flags), *parts]))


class _Draft:
    def __init__(self, folder: Path, job: dict[str, Any], bands: Bands) -> None:
        self._zarr, self._bands = require("zarr", "dask"), bands
        self.folder, self.job = folder, json.loads(json.dumps(job))
        self.array = folder / "array"
        self._journal, self._metadata = folder / "journal.json", self.array / "zarr.json"

    def pieces_done(self) -> int:
        if not self._journal.exists():
            return 0
        try:
            journal = json.loads(self._journal.read_text())
            job, done = dict(journal["job"]), int(journal["done"])
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self._journal} is damaged; delete {self.folder}") from None
        begun = todays_parameters(job, self.job, self._bands.columns, self.folder)
        if changed := {name: begun[name] for name in begun if begun[name] != self.job[name]}:
            hint = reading_hint(job) if "trees" in changed else ""
            raise ValueError(
                f"{self.folder} was begun with {_difference(changed)}{hint}; "
                "give the same again to resume, or delete it to start anew"
            )
        return done if self._metadata.exists() else 0

    def create(self, path: Path) -> Any:
        self.folder.mkdir(exist_ok=True)
        if path.exists():
            shutil.copymode(path, self.folder)
        self._write_journal(0)
        sync(self.folder)  # an older journal must not come back and vouch for the new array
        shape = self._bands.shape
        return self._zarr.create_array(
            self.array,
            shape=shape,
            chunks=tuple(max(1, min(self._bands.width, length)) for length in shape),
            dtype=self._bands.dtype,
            compressors=None,  # the low bits of sums are noise, and compressing them is slow
            fill_value=np.nan,
            attributes={COMPLETE: False, "ktesn_parameters": self.job},
            overwrite=True,
            zarr_format=3,
        )

    def reopen(self) -> Any:
        for stray in list(self.array.rglob("*.partial")):  # Zarr's drafts of a killed run's chunks
            stray.unlink()
        return self._zarr.open_array(self.array, mode="r+")

    def record(self, done: int, last: Pair) -> None:
        """Count the pieces as done, once the last one's chunks are on the disk."""
        pairs = {last, last[::-1]} if self._bands.symmetric else {last}
        chunks = [self.array / "c" / str(i) / str(j) for i, j in pairs]
        folders = {folder for chunk in chunks for folder in chunk.parents[:4]}
        sync(*chunks, self._metadata, *folders)
        self._write_journal(done)

    def _write_journal(self, done: int) -> None:
        with replacing(self._journal) as file:
            file.write(json.dumps({"job": self.job, "done": done}).encode())

    def require_space(self, total: int) -> None:
        needed = total - sum(
            file.stat().st_size for file in self.array.rglob("*") if file.is_file()
        )
        free = shutil.disk_usage(self.folder.parent).free
        if needed > free:
            raise OSError(
                errno.ENOSPC,
                f"the disk is too full: {gigabytes(needed)} to write, {gigabytes(free)} free",
                str(self.folder),
            )

    def publish(self, path: Path) -> None:
        sync(self._metadata, self.array)
        if path.exists():
            STORE.check_replaceable(path)  # hours may have passed
            shutil.copymode(path, self.array)
            shutil.rmtree(self.folder / "replaced", ignore_errors=True)
            path.rename(self.folder / "replaced")
        self.array.rename(path)
        sync(path.parent)
        # The journal goes last, since it shows that the folder is ours.
        shutil.rmtree(self.folder / "replaced", ignore_errors=True)
        shutil.rmtree(self.folder)


def write_store(
    path: Path,
    bands: Bands,
    reads: Collection[str],
    parameters: dict[str, Any],
    source: Source,
    workers: Workers,
) -> None:
    """Write or resume the store. The columns in `reads` and `parameters` decide its values."""
    path = path.resolve()
    trees = [forest.digest(ALWAYS_DIGESTED.union(reads)) for forest in (bands.rows, bands.columns)]
    job = {"trees": trees, "layout": [JOURNAL_VERSION, bands.width, bands.symmetric]}
    draft = _Draft(path.with_name(path.name + ".partial"), job | _described(parameters), bands)
    with sole_writer(path):
        STORE.check_replaceable(path)
        DRAFT.check_replaceable(draft.folder)
        done = draft.pieces_done()
        draft.require_space(np.dtype(bands.dtype).itemsize * bands.shape[0] * bands.shape[1])
        try:
            out = draft.reopen() if done else draft.create(path)
            bands.fill(out, source, workers, done, draft.record)
        except OSError as error:
            cause = f"{error.strerror or error}; once that is mended, repeat the command to resume"
            raise OSError(error.errno, cause, str(draft.folder)) from None
        mark_complete(out)
        draft.publish(path)
