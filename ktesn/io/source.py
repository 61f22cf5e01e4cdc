"""The contents of a file or a string, as bytes and as text."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import IO, Any

from ktesn.io.errors import FormatError
from ktesn.io.languages import LANGUAGES

MAX_BYTES = 2**30
GZIP_MAGIC = b"\x1f\x8b"
UTF16_MARKS = b"\xff\xfe", b"\xfe\xff"
BINARY = re.compile(rb"%PDF|.*?(?:[\1-\7\x0e-\x19]|\0{3})", re.DOTALL)
BAD_BYTE = re.compile("[\udc80-\udcff]")

# Extensions such as .txt and .tree serve several formats, and so say nothing.
SUFFIXES = {
    "bracket": (".mrg", ".ptb"),
    "conllu": (".conllu", ".conllx", ".conll"),
    "csv": (".csv",),
    "curly": (".curly",),
    "html": (".html", ".htm", ".xhtml"),
    "inex": (),
    "iupac": (".iupac",),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "kcf": (".kcf",),
    "kelp": (".klp",),
    "newick": (".nwk", ".newick", ".nw", ".nhx"),
    "nexus": (),
    "parquet": (".parquet", ".pq"),
    "phyloxml": (".phyloxml",),
    "python": (".py", ".pyi"),
    "rna": (".dbn", ".dotbracket"),
    "svmlight-tk": (),
    "swc": (".swc", ".eswc"),
    "tsv": (".tsv",),
    "workbook": (".xlsx", ".xlsm", ".xls", ".ods"),
    "xml": (".xml", ".svg"),
} | {name: language.suffixes for name, language in LANGUAGES.items()}
FORMAT_OF_SUFFIX = {suffix: format for format, suffixes in SUFFIXES.items() for suffix in suffixes}


def suffix_of(path: str) -> str:
    """The extension that names a file's format."""
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


class Source:
    """The contents of one file or string. `encoding` is None unless the user named one.

    `partition` has the columns that a Parquet file's folders give it, as `target=1/` does.
    """

    def __init__(
        self,
        name: str,
        content: bytes | str,
        encoding: str | None = None,
        partition: Mapping[str, str | None] | None = None,
    ) -> None:
        self.name, self.content, self.encoding = name, content, encoding
        self.partition = partition or {}
        self._has_bad_bytes = False

    @property
    def text(self) -> str:
        r"""The text, with `\n` for every line end and no byte-order mark."""
        self.check_text()
        return self.text_with_bad_bytes

    @cached_property
    def text_with_bad_bytes(self) -> str:
        """As `text`, but each byte that cannot be decoded is a lone surrogate."""
        try:
            return self.decoded("strict")
        except FormatError:
            self._has_bad_bytes = True
            return self.decoded("surrogateescape")

    def check_text(self) -> None:
        """Refuse a file that cannot be decoded."""
        if self.text_with_bad_bytes and self._has_bad_bytes:
            raise self._not_text()

    def allow_bad_bytes_in(self, comment: str) -> None:
        """A comment need not be decoded. Its pattern may pass over quotes with a first group."""
        text = self.text_with_bad_bytes
        if self._has_bad_bytes:
            text = re.sub(comment, _without_bad_bytes, text, flags=re.MULTILINE)
            self.text_with_bad_bytes, self._has_bad_bytes = text, bool(BAD_BYTE.search(text))

    def decoded(self, errors: str) -> str:
        if isinstance(content := self.content, str):
            text = content
        else:
            try:
                text = content.decode(self.encoding or "utf-8", errors)
            except LookupError:
                raise ValueError(f"there is no text encoding {self.encoding!r}") from None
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
        return (
            self.content if self.encoding is None and isinstance(self.content, bytes) else self.text
        )

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are neither blank nor # comments, stripped, with their numbers."""
        text, start, number = self.text, 0, 0
        while start < len(text):
            # Splitting a little at a time spares a second copy of the file.
            end = text.find("\n", start + 2**16) + 1 or len(text)
            for line in text[start:end].removesuffix("\n").split("\n"):
                number += 1
                if (line := line.strip()) and (line[0] != "#" or line[1:2] not in " #"):
                    yield number, line
            start = end

    def _not_text(self) -> FormatError:
        content = self.content if isinstance(self.content, bytes) else b""
        if not content.startswith(UTF16_MARKS) and BINARY.match(content, 0, 1000):
            return FormatError("this is a binary file, and neither gzip, a workbook nor Parquet")
        return FormatError(
            f"not {self.encoding or 'UTF-8'} text; name its encoding with encoding=, "
            "such as cp1252 or utf-16"
        )


def _without_bad_bytes(match: re.Match[str]) -> str:
    return match[0] if match.lastindex else BAD_BYTE.sub("?", match[0])


def load(file: str | IO[Any]) -> bytes | str:
    """The contents of a path or an open file, decompressed."""
    if isinstance(file, str):
        with open(file, "rb", buffering=0) as stream:
            if (size := os.fstat(stream.fileno()).st_size) > MAX_BYTES:
                raise _too_large()
            content = stream.read() if size else _read_within_limit(stream)  # a pipe has no size
    elif isinstance(file.read(0), str):
        return file.read()
    else:
        content = _read_within_limit(file)
    if not content.startswith(GZIP_MAGIC):
        return content
    try:
        return _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
    except (OSError, EOFError, zlib.error) as error:
        raise FormatError(f"the gzip data is damaged: {error}") from None


def _read_within_limit(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(2**20):
        content.write(chunk)
        if content.tell() > MAX_BYTES:
            raise _too_large()
    return content.getvalue()


def _too_large() -> FormatError:
    return FormatError(f"passes the limit of {MAX_BYTES:,} bytes a file, decompressed; split it")
