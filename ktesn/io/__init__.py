"""Files, strings and Python objects to a Forest.

`reading` takes each file through five steps:

1. Source: `files` lists the files, and `source` loads and decodes one.
2. Format: `detection` tells it from the extension, or from the first lines.
3. Options: the format's `settle` turns the user's `Request` into a finished `Reading`.
4. Reader: the format's `read` parses the file as that Reading says. `registry` lists the formats,
   and `readers/` has a module for each.
5. Collector: it names the trees, places the errors and drops bad records. At the end, `assembly`
   makes the Forest.

A forest keeps its Reading, by which `matching` reads later trees. The nested notations share the
tokeniser in `_scanner.pyx`, and all nodes go through the `Builder` in `_builder.pyx`. Nothing
recurses, so depth is unlimited.
"""

from ktesn.io.errors import FormatError
from ktesn.io.examples import Examples
from ktesn.io.matching import read_like, read_sides
from ktesn.io.objects import as_forest
from ktesn.io.options import Reading
from ktesn.io.parents import from_parents
from ktesn.io.reading import parse, read

__all__ = [
    "Examples",
    "FormatError",
    "Reading",
    "as_forest",
    "from_parents",
    "parse",
    "read",
    "read_like",
    "read_sides",
]
