"""Writing a Gram matrix to a Zarr store, in a way that survives being killed.

The matrix grows in NAME.partial and takes its name only when whole. A journal there says which
job it belongs to and how many pieces are safely written.
"""

import errno
import json
import shutil
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from ktesn._utils.extras import require
from ktesn._utils.files import replacing
from ktesn._utils.memory import gigabytes
from ktesn._utils.workers import Workers
from ktesn.engine.bands import COMPLETE, Bands, Source
from ktesn.trees import Forest
from ktesn.trees.vectors import as_sparse

JOURNAL_VERSION = 1
OFF = {"parents": False, "idf": False}


def _fingerprint(forest: Forest) -> str:
    fields = forest._fields()
    digest = sha256(json.dumps([fields["symbols"], len(forest.labels)]).encode())
    for name in "labels", "degrees", "features", "labelled":
        if fields[name] is not None:
            digest.update(fields[name])
    if forest.vectors is not None:
        rows = as_sparse(forest.vectors)
        for array in rows.indptr.astype("<i8"), rows.indices.astype("<i8"), rows.data.astype("<f8"):
            digest.update(array)
    return digest.hexdigest()


def _described(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters as JSON. Label vectors are too many to list, so a digest stands for them."""
    if (vectors := parameters.get("label_vectors")) is None:
        return parameters
    digest = sha256(json.dumps(list(vectors)).encode() + np.array(list(vectors.values())).tobytes())
    return parameters | {"label_vectors": digest.hexdigest()}


class _Draft:
    def __init__(self, folder: Path, job: dict[str, Any]) -> None:
        self.folder, self.job = folder, json.loads(json.dumps(job))
        self.array = folder / "array"
        self._journal = folder / "journal.json"

    def pieces_done(self) -> int:
        if not self._journal.exists():
            return 0
        try:
            journal = json.loads(self._journal.read_text())
            job, done = dict(journal["job"]), int(journal["done"])
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self._journal} is damaged; delete {self.folder}") from None
        # A journal from before a switch existed lacks it, which means that it was off.
        changed = [n for n in self.job | job if self.job.get(n) != job.get(n, OFF.get(n))]
        if changed:
            raise ValueError(
                f"{self.folder} was begun with other {', '.join(changed)}; "
                "repeat the first command to resume, or delete it to start again"
            )
        return done if self.array.exists() else 0

    def record(self, done: int) -> None:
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
        if path.exists():
            shutil.rmtree(self.folder / "replaced", ignore_errors=True)
            path.rename(self.folder / "replaced")
        self.array.rename(path)
        shutil.rmtree(self.folder)


def _may_replace(path: Path) -> bool:
    """Replacing deletes a folder, so it must be an empty one or a Gram matrix of ours."""
    metadata = path / "zarr.json"
    ours = metadata.is_file() and COMPLETE.encode() in metadata.read_bytes()
    return ours or not path.exists() or (path.is_dir() and not any(path.iterdir()))


def write_store(
    path: Path,
    bands: Bands,
    parameters: dict[str, Any],
    source: Source,
    workers: Workers,
) -> None:
    """Write or resume the store. `parameters` holds all but the trees that decides its values."""
    zarr = require("zarr", "dask")
    path = path.resolve()
    if not _may_replace(path):
        raise ValueError(f"{path} exists and is not a Gram matrix that ktesn wrote")
    trees = [_fingerprint(forest) for forest in (bands.rows, bands.columns)]
    job = {"trees": trees, "layout": [JOURNAL_VERSION, bands.width, bands.symmetric]}
    job |= _described(parameters)
    draft = _Draft(path.with_name(path.name + ".partial"), job)
    done = draft.pieces_done()
    draft.require_space(8 * bands.shape[0] * bands.shape[1])

    draft.folder.mkdir(exist_ok=True)
    try:
        if done == 0:
            draft.record(0)
            zarr.create_array(
                draft.array,
                shape=bands.shape,
                chunks=tuple(max(1, min(bands.width, length)) for length in bands.shape),
                dtype="float64",
                compressors=None,  # the low bits of sums are noise, and compressing them is slow
                fill_value=np.nan,
                attributes={COMPLETE: False, "ktesn_parameters": draft.job},
                overwrite=True,
            )
        out = zarr.open_array(draft.array, mode="r+")
        bands.fill(out, source, workers, done, draft.record)
        out.attrs[COMPLETE] = True
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        advice = "the disk is full; free some space and repeat the command to resume"
        raise OSError(error.errno, advice, str(draft.folder)) from None
    draft.publish(path)
