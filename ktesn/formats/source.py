"""Files, standard input and strings, as bytes and as text."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath
from typing import BinaryIO

from ktesn.formats.errors import FormatError

MAX_BYTES = 2**30
GZIP_MAGIC = b"\x1f\x8b"


def suffix_of(path: str) -> str:
    """The extension that names a file's format."""
    return PurePath(path.lower().removesuffix(".gz")).suffix


class Source:
    """The contents of one file or string. `encoding` is None unless the user named one."""

    def __init__(self, name: str, content: bytes | str, encoding: str | None = None) -> None:
        self.name, self.content, self.encoding = name, content, encoding

    @classmethod
    def load(cls, path: str, encoding: str | None) -> "Source":
        if path == "-":
            return cls("<stdin>", _contents("<stdin>", sys.stdin.buffer), encoding)
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise _too_large(path)
            return cls(path, _contents(path, file), encoding)

    @cached_property
    def text(self) -> str:
        r"""The text, with `\n` for every line end and no byte-order mark."""
        text = self.content
        if isinstance(text, bytes):
            try:
                text = text.decode(self.encoding or "utf-8")
            except LookupError:
                raise ValueError(f"encoding {self.encoding!r} is unknown") from None
            except UnicodeError:
                raise self._not_text() from None
            if "\0" in text:
                raise self._not_text()
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return text.removeprefix("\ufeff")

    @property
    def document(self) -> bytes | str:
        """For parsers of formats that declare their own encoding: bytes, unless one was named."""
        return self.text if self.encoding else self.content

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, stripped, with their numbers."""
        for number, line in enumerate(self.text.split("\n"), 1):
            if stripped := line.strip():
                yield number, stripped

    def _not_text(self) -> FormatError:
        return FormatError(
            f"not {self.encoding or 'UTF-8'} text; name its encoding, such as "
            "encoding='cp1252' or 'utf-16' (--encoding)"
        )


def _contents(name: str, stream: BinaryIO | gzip.GzipFile) -> bytes:
    content = _read_within_limit(name, stream)
    if not content.startswith(GZIP_MAGIC):
        return content
    try:
        return _read_within_limit(name, gzip.GzipFile(fileobj=io.BytesIO(content)))
    except (OSError, EOFError, zlib.error) as error:
        raise FormatError(f"{name}: damaged gzip data: {error}") from None


def _read_within_limit(name: str, stream: BinaryIO | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(2**20):
        content.write(chunk)
        if content.tell() > MAX_BYTES:
            raise _too_large(name)
    return content.getvalue()


def _too_large(name: str) -> FormatError:
    return FormatError(f"{name}: passes the limit of {MAX_BYTES:,} bytes a file, decompressed")
