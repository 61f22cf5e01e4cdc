"""Files, strings and Python objects to a Forest. `readers/` has a module for each format.

`reading` finds the files (`files`), decodes each (`source`), tells its format (`detection`) and
calls that format's reader. Every reader feeds one `Collector`, which names the trees, places the
errors, drops bad records and notes each option as it is resolved. `assembly` makes the Forest and
its `Reading` (`options`), by which `matching` reads later trees. The nested notations share the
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
