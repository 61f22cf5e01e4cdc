"""Files, strings and Python objects to a Forest. `readers/` has a module for each format.

`reading` finds the files (`files`), decodes each (`source`), tells its format (`detection`) and
calls that format's reader. Every reader feeds one `Collector`, which names the trees, places the
errors, drops bad records and notes each option as it is resolved. `assembly` makes the Forest and
its `Reading` (`options`), by which `alike` reads later trees. The nested notations share the
tokeniser in `_scanner.pyx`, and all nodes go through the `Builder` in `_builder.pyx`. Nothing
recurses, so depth is unlimited.
"""

from ktesn.formats.alike import read_like, reading_of
from ktesn.formats.errors import FormatError
from ktesn.formats.objects import as_forest
from ktesn.formats.options import Reading
from ktesn.formats.parents import from_parents
from ktesn.formats.reading import parse, read
from ktesn.trees import Examples

__all__ = [
    "Examples",
    "FormatError",
    "Reading",
    "as_forest",
    "from_parents",
    "parse",
    "read",
    "read_like",
    "reading_of",
]
