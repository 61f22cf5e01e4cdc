"""What a caller asks of a reading, before any file has been seen."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from ktesn.io.options import OPTIONS, OPTIONS_OF_NOTATION, PLAIN, Column, Reading

NO_READING = Reading()
DEFAULTS = {name: option["default"] for name, option in OPTIONS.items()}


@dataclass(frozen=True, eq=False)
class Request:
    """An option is what the caller gave, or else what a model was trained with, or its default.

    A `given` option must fit the files, whereas one of the model's need not.
    """

    given: dict[str, Any] = field(default_factory=dict)
    model: Reading | None = None  # how the training trees were read
    encoding: str | None = None
    skip_bad: bool = False
    wants_vectors: bool = False
    has_one_file: bool = False

    @cached_property
    def like(self) -> Reading:
        """The model's reading, or one without any option."""
        return self.model or NO_READING

    @cached_property
    def _options(self) -> dict[str, Any]:
        return DEFAULTS | (self.model.options() if self.model else {}) | self.given

    def option(self, name: str) -> Any:
        return self._options[name]

    def of_view(self, view: str) -> "Request":
        """With the model's reading of that view."""
        if view == PLAIN or self.model is None:
            return self
        return replace(self, model=dict(self.model.views).get(view, self.model))

    def columns(self, option: str) -> dict[str, Column | None]:
        """By each view's name, the column or field that holds its trees, as far as it is known."""
        if self.like.views and option not in self.given:
            own = {name: getattr(like, option, None) for name, like in self.like.views}
            return own if len(set(own.values()) - {None}) == len(own) else {n: n for n in own}
        chosen = self.option(option)
        return {str(c): c for c in chosen} if isinstance(chosen, tuple) else {PLAIN: chosen}

    def settle(self, *names: str, **found: Any) -> Reading:
        """A Reading with the named options, the values that were found, and a notation's own."""
        names += OPTIONS_OF_NOTATION.get(found.get("notation", ""), ())
        if found.get("notation") == "newick":
            found["unordered"] = True
        return _reading(**{name: self._options[name] for name in names} | found)


# The files of a folder mostly share one Reading, which is then made once.
_reading = lru_cache(256)(Reading)
_changed: Callable[..., Reading] = lru_cache(256)(replace)


def with_views(views: dict[str, Reading], **shared: Any) -> Reading:
    """The Reading of records that hold these views, or one plain tree each."""
    if PLAIN in views:
        return _changed(views[PLAIN], **shared) if shared else views[PLAIN]
    return Reading(views=tuple(views.items()), **shared)
