"""Bracket notation: escaping labels, and writing a tree on one line."""

import re
from collections.abc import Iterable

_SPECIAL = re.compile(r"[()\\]|[\x00-\x20\x7f\x85\u2028\u2029\ud800-\udfff]")
_ESCAPE = re.compile(r"\\([()\\])|\\u\{((?:10|[0-9a-fA-F])?[0-9a-fA-F]{0,4})\}")
# A line such as (...) or (+) is also an RNA structure, and would be read back as one.
_LIKE_RNA = re.compile(r"(?!\([._:]\))(?=\([][.{}<>&+_:~-]++[ )])\S*?(?:\.\.|[(<][.&+_:]++[)>])")


def _escape_character(match: re.Match[str]) -> str:
    character = match[0]
    return "\\" + character if character in "()\\" else f"\\u{{{ord(character):x}}}"


def escape(label: str) -> str:
    r"""The label as one token: `\(`, `\)`, `\\`, `\u{20}` for a space, `\u{}` for no text."""
    return _SPECIAL.sub(_escape_character, label) or "\\u{}"


def _unescape_character(match: re.Match[str]) -> str:
    return match[1] or (chr(int(match[2], 16)) if match[2] else "")


def unescape(token: str) -> str:
    r"""The inverse of `escape`. Any other backslash, as in the Penn Treebank's `1\/2`, stays."""
    return _ESCAPE.sub(_unescape_character, token)


def write_tree(tokens: Iterable[str], degrees: Iterable[int]) -> str:
    """One tree, from its escaped labels and its degrees in preorder."""
    parts = []
    awaited: list[int] = []
    for token, degree in zip(tokens, degrees, strict=True):
        # A comma in the root's label could make the line look like Newick: (a,b).
        parts.append(f" ({token}" if awaited else "(" + token.replace(",", "\\u{2c}"))
        awaited.append(degree)
        while awaited and awaited[-1] == 0:
            parts.append(")")
            awaited.pop()
            if awaited:
                awaited[-1] -= 1
    line = "".join(parts)
    return f"(\\u{{{ord(line[1]):x}}}{line[2:]}" if _LIKE_RNA.match(line) else line
