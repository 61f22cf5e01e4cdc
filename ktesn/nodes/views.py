"""The names of the contexts. A view is a context, or one for a measurement: "above: length"."""

from typing import Any

from ktesn.nodes import numbers, patterns
from ktesn.nodes.links import Links, Places

OF_PATTERNS = patterns.OF_ONE | patterns.OF_TWO
OF_NUMBERS = numbers.OF_ONE | numbers.OF_TWO
OF_PAIRS = patterns.OF_TWO | numbers.OF_TWO
FEATURES = "features"  # the view of the nodes' real vectors
ENDS = "first", "second"


def context_of(view: str) -> str:
    return str(view).partition(": ")[0]


def measurement_of(view: str) -> str:
    return view.partition(": ")[2]


def listed(links: Links, places: Places, view: str) -> list[Any]:
    """The `Patterns` or the `Column`s of a view. A pair has the views of both its nodes too."""
    context, *measurement = view.split(": ", 1)
    function = (OF_PATTERNS | OF_NUMBERS)[context]
    if context in OF_PAIRS:
        return list(function(links, *places.T, *measurement))
    if places.ndim == 1:
        return list(function(links, places, *measurement))
    return [
        each.of_end(end)
        for end, nodes in zip(ENDS, places.T, strict=True)
        for each in function(links, nodes, *measurement)
    ]
