"""`read` and `parse`."""

import warnings
from collections import Counter
from typing import Any, Literal, Unpack, overload

from ktesn._utils.workers import check_jobs
from ktesn.io.assembly import assemble
from ktesn.io.collector import Collector
from ktesn.io.detection import format_of
from ktesn.io.errors import FormatError, SkippedRecords
from ktesn.io.examples import Examples
from ktesn.io.files import File, Text, files_of
from ktesn.io.options import (
    PLAIN,
    ExamplesOptions,
    ForestOptions,
    Reading,
    check,
    check_applies,
    checked,
    switch,
)
from ktesn.io.parallel import read_all
from ktesn.io.registry import FORMATS
from ktesn.io.request import Request
from ktesn.io.source import Source, suffix_of
from ktesn.trees import Forest


@overload
def read(
    paths: Any,
    format: str | None = None,
    *,
    encoding: str | None = None,
    errors: Literal["raise", "skip"] = "raise",
    vectors: bool = True,
    n_jobs: int | None = None,
    **options: Unpack[ForestOptions],
) -> Forest: ...
@overload
def read(
    paths: Any,
    format: str | None = None,
    *,
    encoding: str | None = None,
    errors: Literal["raise", "skip"] = "raise",
    vectors: bool = True,
    n_jobs: int | None = None,
    **options: Unpack[ExamplesOptions],
) -> Examples: ...
def read(
    paths: Any,
    format: str | None = None,
    *,
    encoding: str | None = None,
    errors: str = "raise",
    targets: str | None = None,
    vectors: bool = True,
    n_jobs: int | None = None,
    **options: Any,
) -> Any:
    """Read trees from files, plain or gzipped.

    Parameters
    ----------
    paths : path, open file, or a list of them
        A folder stands for the files below it, in the order of their names, and "-" for standard
        input. All make one forest.
    format : str, optional
        Such as "bracket", "csv", "json" or "newick"; docs/formats.md lists them. By default each
        file's format is found from its extension or its first lines.
    encoding : str, optional
        By default UTF-8, or what an XML or Python file declares.
    errors : {"raise", "skip"}
        "skip" drops bad records. One warning sums them up, and its `records` lists them all.
    targets : {"folder", "root"}, optional
        Take each tree's target from the name of its subfolder, or from the label of its root,
        which then becomes "ROOT". Inner labels that are targets too become "X".
    vectors : bool
        Whether to keep the feature vectors of KeLP and SVM-light-TK files.
    n_jobs : int, optional
        The processes that share many files; by default one for each CPU. The result is the same.
    **options
        Such as `tree_column`, `target_column`, `group_column`, `view`, `words` and `linkage`.
        docs/formats.md describes them all.

    Returns
    -------
    Forest or Examples
        With a name for each tree, and targets and vectors where the files have them. A list as
        `view` or `tree_column` gives Examples, as KeLP's pairs do.

    Raises
    ------
    FormatError
        If a record is bad. The message gives its file, its line and the cause.
    ValueError
        If an option is wrong, or is needed to settle a choice.
    """
    options |= {"format": format, "targets": targets}
    return read_with(paths, options, None, encoding, errors, vectors, n_jobs)


@overload
def parse(
    text: str,
    format: str | None = None,
    *,
    errors: Literal["raise", "skip"] = "raise",
    vectors: bool = True,
    **options: Unpack[ForestOptions],
) -> Forest: ...
@overload
def parse(
    text: str,
    format: str | None = None,
    *,
    errors: Literal["raise", "skip"] = "raise",
    vectors: bool = True,
    **options: Unpack[ExamplesOptions],
) -> Examples: ...
def parse(
    text: str,
    format: str | None = None,
    *,
    errors: str = "raise",
    vectors: bool = True,
    **options: Any,
) -> Any:
    r"""Read trees from a string, as `read` does from a file.

    Parameters
    ----------
    text : str
        The trees, in any format.
    format, errors, vectors, **options
        As for `read`. The options include `targets="root"`.

    Returns
    -------
    Forest or Examples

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
    return read_with(Text(text), options | {"format": format}, None, None, errors, vectors)


def read_with(
    paths: Any,
    options: dict[str, Any],
    like: Reading | None,
    encoding: str | None,
    errors: str,
    vectors: bool,
    n_jobs: int | None = None,
    strict: bool = True,
) -> Any:
    """As `read`. What `options` leave open is settled as it was in the reading to be `like`.

    Unless `strict`, an option need not apply to any of the files.
    """
    given = checked(options)
    skips = check("errors", errors, ("raise", "skip")) == "skip"
    wants_vectors = check("vectors", vectors, switch)
    sought = given.get("format", like.format if like and "format" in like.named else None)
    expects_code = like is not None and like.unit is not None
    found = list(files_of(paths, sought, given.get("targets") == "folder", expects_code))
    if others := [file.name for file in found if file.is_passed_over]:
        warnings.warn(_passed_over(others), stacklevel=3)
    files = [file for file in found if not file.is_passed_over]
    out = Collector(Request(given, like, encoding, skips, wants_vectors, len(files) == 1))
    read_all(_read_files, files, out, check_jobs(n_jobs))
    forests = assemble(out)
    forest = forests[PLAIN] if PLAIN in forests else Examples(forests)
    if strict and len(forest):
        check_applies(given, {fact[1] for fact in out.views[PLAIN].facts if fact[0] == "format"})
    if out.skipped:
        warnings.warn(SkippedRecords.of(out.skipped), stacklevel=3)
    return forest


def _passed_over(names: list[str]) -> str:
    kinds = Counter(suffix_of(name) or "without an extension" for name in names).most_common()
    listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds[:5]) + ", ..." * (
        len(kinds) > 5
    )
    return f"passed over {len(names):,} file{'s' * (len(names) > 1)} beside the code: {listed}"


def _read_files(files: list[File], out: Collector) -> None:
    request = out.request
    try:
        for file in files:
            with out.file(file.name, file.folder):
                source = Source(file.name, file.load(), request.encoding, file.partition)
                format = request.given.get("format") or format_of(source, request)
                FORMATS[format].collect(format, source, request, out)
    except FormatError as error:
        raise FormatError(f"{out.where()}{error}") from None
