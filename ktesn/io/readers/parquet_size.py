"""The decoded size of a Parquet file's columns, found without decoding them in full.

The file's own figures are those of the encoded values, and one long string may stand for millions.
"""

import io
from typing import Any

from ktesn._utils.extras import require
from ktesn.io.readers.binary import Size

LARGEST_BATCH = 2**16


def decoded_size(content: bytes, about: Any, leaves: list[int], limit: Size) -> Size:
    """Of these leaves of the schema, whose file has the metadata `about`. It stops at the limit."""
    size, doubtful = Size(), []
    for group in range(about.num_row_groups):
        for leaf in leaves:
            chunk, column = about.row_group(group).column(leaf), about.schema.column(leaf)
            width = column.length * (column.physical_type == "FIXED_LEN_BYTE_ARRAY")
            width += len(column.name) * ("." in column.path)  # a key is repeated with its value
            n_values = max(chunk.num_values, about.row_group(group).num_rows)
            size = size.plus(Size(n_values, max(chunk.total_uncompressed_size, width * n_values)))
            if column.physical_type == "BYTE_ARRAY":
                doubtful.append((group, leaf))
    for group, leaf in doubtful:
        if size.fits(limit):
            size = size.plus(Size(0, _extra_bytes(content, about, group, leaf, limit.n_bytes)))
    return size


def _extra_bytes(content: bytes, about: Any, group: int, leaf: int, limit: int) -> int:
    """What the strings of one column chunk take beyond their encoded size."""
    chunk = about.row_group(group).column(leaf)
    n_encoded = max(chunk.total_uncompressed_size, 1)
    shares_prefixes = "DELTA_BYTE_ARRAY" in chunk.encodings
    if not (shares_prefixes or any("DICTIONARY" in name for name in chunk.encodings)):
        return 0
    batch_size, as_dictionary = LARGEST_BATCH, [leaf]
    if any(name.startswith("DELTA") for name in chunk.encodings):
        # These cannot be read as a dictionary, but no string is longer than its encoded chunk.
        n_a_row = -(-chunk.num_values // max(about.row_group(group).num_rows, 1))
        batch_size, as_dictionary = min(batch_size, 2 * limit // (n_encoded * n_a_row or 1)), []
        if not batch_size:
            return limit
    parquet = require("pyarrow.parquet", "parquet")
    file = parquet.ParquetFile(io.BytesIO(content), metadata=about, read_dictionary=as_dictionary)
    n_bytes = 0
    for batch in file.reader.iter_batches(batch_size, [group], [leaf], use_threads=False):
        n_bytes += _string_bytes(batch.column(0))
        if n_bytes > limit:
            break
    return max(n_bytes - n_encoded, 0)


def _string_bytes(array: Any) -> int:
    """Of an array that has strings as its only leaf."""
    arrow, compute = require("pyarrow", "parquet"), require("pyarrow.compute", "parquet")
    while hasattr(array, "storage") or arrow.types.is_nested(array.type):
        if hasattr(array, "storage"):
            array = array.storage
        else:
            array = array.field(0) if arrow.types.is_struct(array.type) else array.values
    if not arrow.types.is_dictionary(array.type):
        return int(array.nbytes)
    lengths = compute.binary_length(array.dictionary).take(array.indices)
    return int(compute.sum(lengths).as_py() or 0)
