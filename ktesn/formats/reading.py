"""`read` and `parse`: choosing each file's reader and handing it the options that it takes."""

import inspect
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

from ktesn.formats.collector import Collector
from ktesn.formats.detection import detect
from ktesn.formats.errors import FormatError, SkippedRecords, listing
from ktesn.formats.files import File, Text, files_of
from ktesn.formats.notations import NOTATIONS
from ktesn.formats.readers import conllu
from ktesn.formats.readers.glycans import LINKAGES
from ktesn.formats.registry import READERS
from ktesn.formats.source import Source
from ktesn.trees import Forest

CHOICES: dict[str, tuple[str, ...]] = {
    "format": tuple(READERS),
    "errors": ("raise", "skip"),
    "targets": ("folder", "root"),
    "linkage": LINKAGES,
    "notation": NOTATIONS,
    "unit": ("module", "function"),
}
SWITCHES = ("explicit", "namespaces", "values", "vectors", "words")


def read(
    paths: Any,
    format: str | None = None,
    *,
    encoding: str | None = None,
    errors: str = "raise",
    targets: str | None = None,
    vectors: bool = True,
    **options: Any,
) -> Forest:
    """Read trees from files, plain or gzipped.

    Parameters
    ----------
    paths : path, open file, or a list of them
        A folder stands for the files below it, in the order of their names, and "-" for standard
        input. All make one forest.
    format : str, optional
        One of "bracket", "conllu", "csv", "curly", "html", "inex", "iupac", "json", "jsonl",
        "kcf", "kelp", "newick", "nexus", "python", "svmlight-tk", "tsv" and "xml". By default each
        file's format is found from its extension or its first lines.
    encoding : str, optional
        By default UTF-8, or what an XML or Python file declares.
    errors : {"raise", "skip"}
        "skip" drops bad records. One warning sums them up, and its `records` lists them all.
    targets : {"folder", "root"}, optional
        Take each tree's target from the name of its subfolder, or from the label of its root,
        which then becomes "ROOT".
    vectors : bool
        Whether to keep the feature vectors of KeLP and SVM-light-TK files.
    **options
        A format's own: `view`, `words`, `label_column`, `linkage`, `namespaces`, `unit`,
        `values`, `explicit`, `tree_column`, `target_column`, `name_column` and `notation`.
        docs/formats.md describes them.

    Returns
    -------
    Forest
        With a name for each tree, and targets and vectors where the files have them.

    Raises
    ------
    FormatError
        If a record is bad. The message gives its file, its line and the cause.
    ValueError
        If an option is wrong, or is needed to settle a choice.
    """
    common = {"format": format, "errors": errors, "targets": targets, "vectors": vectors}
    return read_with(paths, encoding, common | options)


def read_with(
    paths: Any, encoding: str | None, given: dict[str, Any], defaults: dict[str, Any] | None = None
) -> Forest:
    """As `read`. Unlike a given option, a default need not apply to any of the files."""
    given, defaults = checked(given), checked(defaults or {})
    files = files_of(paths, given.get("format"), by_folder=given.get("targets") == "folder")
    return _collect(files, encoding, given, defaults)


def parse(
    text: str,
    format: str | None = None,
    *,
    errors: str = "raise",
    vectors: bool = True,
    **options: Any,
) -> Forest:
    r"""Read trees from a string, as `read` does from a file.

    Parameters
    ----------
    text : str
        The trees, in any format.
    format, errors, vectors, **options
        As for `read`. The options include `targets="root"`.

    Returns
    -------
    Forest

    Examples
    --------
    >>> parse("(a (b) (c))\n(a (b))").sizes
    array([3, 2])
    """
    if not isinstance(text, str):
        raise ValueError(
            f"parse takes a string, not a {type(text).__name__}; "
            "read takes files, and as_forest takes lists and other objects"
        )
    common = {"format": format, "errors": errors, "vectors": vectors}
    return read_with(Text(text), None, common | options)


@cache
def options_of(format: str) -> frozenset[str]:
    parameters = inspect.signature(READERS[format]).parameters.values()
    return frozenset(p.name for p in parameters if p.kind is p.KEYWORD_ONLY)


def checked(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that are not None, with choices in lower case."""
    given = {name: value for name, value in settings.items() if value is not None}
    for name, value in given.items():
        if name in CHOICES:
            given[name] = str(value).lower()
            if given[name] not in CHOICES[name]:
                raise ValueError(f"{name} must be one of {listing(CHOICES[name])}, not {value!r}")
        elif name == "label_column":
            given[name] = conllu.label_columns(value)
        elif name in SWITCHES:
            if not isinstance(value, bool):
                raise ValueError(f"{name} must be True or False, not {value!r}")
        elif name not in (known := frozenset().union(*map(options_of, READERS))):
            raise ValueError(f"there is no option {name!r}; formats take {listing(sorted(known))}")
    return given


def _collect(
    files: Iterable[File], encoding: str | None, given: dict[str, Any], defaults: dict[str, Any]
) -> Forest:
    settings = defaults | given
    out = Collector(
        skip_bad=settings.get("errors") == "skip", wants_vectors=settings.get("vectors", True)
    )
    formats = set()
    try:
        for file in files:
            with out.file(file.name, file.folder):
                source = Source(file.name, file.load(), encoding)
                format = settings.get("format") or detect(source, READERS)
                formats.add(format)
                options = {name: settings[name] for name in options_of(format) & settings.keys()}
                READERS[format](source, out, **options)
    except FormatError as error:
        raise FormatError(f"{out.where()}{error}") from None

    forest = out.forest(targets_at_roots=settings.get("targets") == "root")
    idle = given.keys() - {"format", "errors", "targets", "vectors"}
    idle = idle.difference(*map(options_of, formats))
    if idle and len(forest):
        raise ValueError(f"the option {min(idle)} does not apply to {' or '.join(sorted(formats))}")
    for doubt, name in out.doubts.items():
        warnings.warn(f"{name}: {doubt}", stacklevel=4)
    if out.skipped:
        warnings.warn(SkippedRecords.of(out.skipped), stacklevel=4)
    return forest
