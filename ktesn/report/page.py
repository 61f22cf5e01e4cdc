"""Putting a page together from its markup, style, script and data."""

import gzip
import json
from base64 import b64encode
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from ktesn._utils.files import starting
from ktesn.report.text import shown

REPORT = starting("a report that ktesn wrote", rb'.{,160}<meta name="generator" content="ktesn">')


def resources(package: str, *names: str) -> str:
    """The texts of some files of a package, one after another."""
    return "".join((files(package) / name).read_text("utf-8") for name in names)


def html_page(*, title: str, summary: str, body: str, style: str, script: str, data: Any) -> str:
    """The text of the file. `body` is markup. `script` finds the data in its constant `data`."""
    content = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 5, mtime=0)
    return Template(resources(__package__, "page.html")).substitute(
        title=escape(shown(title)),
        summary=escape(summary),
        body=body,
        data=b64encode(content).decode(),
        style=resources(__package__, "page.css") + style,
        script=resources(__package__, "page.js") + script,
    )


def as_frame(page: str) -> str:
    """A page as markup for a notebook, which its script cannot reach."""
    style = "width: 100%; height: 800px; border: 0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'
