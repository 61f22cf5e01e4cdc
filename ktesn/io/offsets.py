"""Parsers count bytes of UTF-8, and a forest's spans count characters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def in_characters(offsets: NDArray[Any], encoded: bytes) -> NDArray[np.int32]:
    """Offsets into the bytes, as offsets into the text that they encode."""
    if not encoded.isascii():
        continuations = np.flatnonzero(np.frombuffer(encoded, np.uint8) & 0xC0 == 0x80)
        offsets = offsets - continuations.searchsorted(offsets)
    return offsets.astype(np.int32)
