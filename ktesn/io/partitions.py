"""A folder of Parquet files, as `pyarrow.dataset` sees it."""

import os
from pathlib import PurePath
from urllib.parse import unquote

from ktesn._utils.extras import require
from ktesn.io.source import FORMAT_OF_SUFFIX, suffix_of

Partition = dict[str, str | None]  # the columns that a file's folders name, such as target=1

PARQUET_MAGIC = b"PAR1"


def parquet_dataset(folder: str, files: list[str]) -> dict[str, Partition]:
    """Those of a folder's files that belong to its data set, or none if it holds other formats.

    Writers leave their unfinished files and their logs under names that start with "_".
    """
    steps = {}
    for file in files:
        steps[file] = PurePath(file).relative_to(folder).parts
        if not (any(step.startswith("_") for step in steps[file]) or _is_parquet(file)):
            return {}
    if not any(map(_is_parquet, files)):
        return {}
    arrow, dataset = require("pyarrow", "parquet"), require("pyarrow.dataset", "parquet")
    keys = (step.partition("=")[0] for path in steps.values() for step in path[:-1] if "=" in step)
    # With a schema, no file is opened here, so a damaged one is a bad record like any other.
    schema = arrow.schema(dict.fromkeys(map(unquote, keys), arrow.string()))
    partitioning = dataset.partitioning(schema, flavor="hive")
    found = {
        os.path.abspath(fragment.path): dataset.get_partition_keys(fragment.partition_expression)
        for fragment in dataset.dataset(
            os.path.abspath(folder), schema, "parquet", partitioning=partitioning
        ).get_fragments()
    }
    return {file: found[path] for file in files if (path := os.path.abspath(file)) in found}


def _is_parquet(file: str) -> bool:
    """Hive gives its files no extension."""
    if suffix := suffix_of(file):
        return FORMAT_OF_SUFFIX.get(suffix) == "parquet"
    if not os.path.isfile(file):
        return False
    with open(file, "rb") as stream:
        return stream.read(4) == PARQUET_MAGIC
