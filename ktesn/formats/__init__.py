"""Files, strings and Python objects to a Forest, one module a format."""

from ktesn.formats.errors import FormatError
from ktesn.formats.objects import as_forest
from ktesn.formats.reading import parse, read

__all__ = ["FormatError", "as_forest", "parse", "read"]
