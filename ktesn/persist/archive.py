"""The file itself: an uncompressed ZIP of model.json and the raw bytes of its arrays."""

import json
import os
import zipfile
from typing import Any, BinaryIO, Protocol

from numpy.typing import NDArray

from ktesn._utils.constraints import Floats
from ktesn._utils.declared import is_fitted
from ktesn._utils.files import Kind, replacing
from ktesn.estimators.base import TreeEstimator
from ktesn.io import Reading
from ktesn.kernels import TreeKernel
from ktesn.persist.legacy.models import LegacyDecoder
from ktesn.persist.values import Decoder, Encoder
from ktesn.search.grid import GramSearchCV

FORMAT, VERSION = "ktesn model", 4
MANIFEST = "model.json"

# All that a file with wrong contents can set off in zipfile, json, NumPy or a model's checks.
_DAMAGE = (
    zipfile.BadZipFile,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class LoadedModel(Protocol):
    """For type checkers: the usual members of what `load` returns. No one class has them all."""

    classes_: NDArray[Any]
    kernel_: TreeKernel
    reading_: Reading | None

    def predict(self, X: Any) -> NDArray[Any]: ...
    def predict_proba(self, X: Any) -> Floats: ...
    def decision_function(self, X: Any) -> Floats: ...
    def transform(self, X: Any) -> Any: ...
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float: ...
    def node_scores(self, tree: Any) -> Floats: ...
    def top_subtrees(self, forest: Any, k: int = 10) -> dict[Any, list[Any]]: ...
    def summary(self) -> str: ...
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


def is_fitted_model(model: Any) -> bool:
    if isinstance(model, TreeKernel):
        return is_fitted(model) and model.trees_ is not None
    return isinstance(model, TreeEstimator) and hasattr(model, "reading_") and is_fitted(model)


def write_model(model: Any, file: BinaryIO) -> None:
    model = model.best_model() if isinstance(model, GramSearchCV) else model
    if not is_fitted_model(model):
        raise ValueError(f"only a fitted estimator or kernel of ktesn is saved, not {model!r}")
    encoder = Encoder()
    manifest = {"format": FORMAT, "version": VERSION, "model": encoder(model)}
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in {MANIFEST: json.dumps(manifest).encode(), **encoder.arrays}.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # undated, so equal models, equal files


def _members(archive: zipfile.ZipFile, file_size: int) -> dict[str, bytes]:
    entries = archive.infolist()
    packed = any(entry.compress_type != zipfile.ZIP_STORED for entry in entries)
    if packed or sum(max(entry.file_size, entry.compress_size) for entry in entries) > file_size:
        raise ValueError("its parts are compressed or overlap")
    return {entry.filename: archive.read(entry) for entry in entries}


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether it starts as every model file does, so that a damaged one counts too."""
    with open(path, "rb") as file:
        start = file.read(100)
    return start.startswith(b"PK") and f'{MANIFEST}{{"format": "{FORMAT}"'.encode() in start


MODEL = Kind("a model", is_model_file)


def load(path: str | os.PathLike[str]) -> LoadedModel:
    """Read a model that `save` or ``ktesn train`` wrote. The file can run no code.

    Raises
    ------
    ValueError
        If the file is damaged, or from a newer release.
    """
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = _members(archive, os.fstat(file.fileno()).st_size)
            manifest = json.loads(members[MANIFEST])
            version = manifest["version"]
            if manifest["format"] != FORMAT or type(version) is not int or version < 1:
                raise ValueError("it names another format")
            if version <= VERSION:
                decode = (
                    Decoder(members) if version == VERSION else LegacyDecoder(members, manifest)
                )
                model = decode(manifest["model"])
                if not is_fitted_model(model):
                    raise ValueError("it holds no fitted model")
                return model
        except _DAMAGE as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is damaged or not a ktesn model: {cause}") from error
    raise ValueError(
        f"{path} is in model format {version}, newer than this ktesn's {VERSION}; upgrade ktesn"
    )


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file, which replaces `path` only once it is complete.

    Parameters
    ----------
    model : estimator or kernel
        Any of this package, fitted. Of a `GramSearchCV`, the best estimator is saved. Parameters
        must be data: `label_vectors` may be a mapping, but not a function.
    path : str or path
        It may hold an earlier model, but nothing else.
    """
    with replacing(path, MODEL) as file:
        write_model(model, file)
