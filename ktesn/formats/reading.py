"""`read` and `parse`."""

import os
import re
import warnings
from collections.abc import Iterable
from typing import Any

from ktesn.formats import bracket, inex, kelp, python
from ktesn.formats.collector import Collector
from ktesn.formats.source import Source, suffix_of
from ktesn.trees import Forest

READERS: dict[str, Any] = {"bracket": bracket, "inex": inex, "kelp": kelp, "python": python}


def read(
    paths: Any,
    format: str | None = None,
    *,
    encoding: str | None = None,
    errors: str = "raise",
    **options: Any,
) -> Forest:
    """Read a file, or a list of files, as one forest."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    sources = (Source.load(os.fspath(path), encoding) for path in paths)
    return _collect(sources, format, errors, options)


def parse(text: str, format: str | None = None, *, errors: str = "raise", **options: Any) -> Forest:
    """Read a forest from text."""
    return _collect([Source("<string>", text)], format, errors, options)


def _collect(
    sources: Iterable[Source], format: str | None, errors: str, options: dict[str, Any]
) -> Forest:
    out = Collector(skip_bad=errors == "skip")
    for source in sources:
        out.file = source.name
        reader = READERS[format or _detect(source)].read
        reader(
            source, out, **{k: v for k, v in options.items() if k in (reader.__kwdefaults__ or ())}
        )
    if out.skipped:
        warnings.warn("skipped bad records:\n" + "\n".join(out.skipped), stacklevel=3)
    return out.forest()


def _detect(source: Source) -> str:
    if suffix_of(source.name) == ".py":
        return "python"
    start = source.text[:65536]
    if "|BT:" in start:
        return "kelp"
    return "inex" if re.match(r"\s*[^\s(:]+:[^\s(]+\(", start) else "bracket"
