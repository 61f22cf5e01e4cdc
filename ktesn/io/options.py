"""The options of reading, each declared once, and the record of how a forest was read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from numbers import Integral
from typing import Any, Literal, Self, TypedDict

from ktesn.io.annotations import TARGET_KEYS
from ktesn.io.errors import listing
from ktesn.io.languages import CODE_FORMATS
from ktesn.io.source import SUFFIXES

NOTATIONS = ("bracket", "curly", "inex", "iupac", "json", "newick", "rna")
LABEL_COLUMNS = ("form", "lemma", "upos", "xpos", "feats", "deprel")
TABLES = "csv tsv json jsonl parquet workbook"  # their cells take the options of any notation
COLUMNS = ("target_column", "name_column", "group_column")  # what stands beside a tree
PLAIN = ""  # the view of a forest that stands alone
# Those of JSON depend on whether its trees are explicit.
OPTIONS_OF_NOTATION = {
    "bracket": ("words",),
    "iupac": ("linkage",),
    "newick": ("measurements", "targets"),
    "rna": ("measurements",),
}
MARKS = ("unordered", "arrays", "unknown")  # what a Reading says of its trees, beside the options

Column = str | int
Fact = tuple[str, Any, bool]  # an option, its value, and whether another would give other trees


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("True or False")
    return value


def _key(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("a string")
    return value


def _column(value: Any) -> Column:
    if not isinstance(value, str | Integral):
        raise ValueError("a name or a number")
    return value if isinstance(value, str) else int(value)


def _columns(value: Any) -> Column | tuple[Column, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return _column(value)
    columns = tuple(map(_column, value))
    if not 0 < len(columns) == len(set(map(str, columns))):
        raise ValueError("one name, or several different ones")
    return columns


def _label_columns(value: Any) -> tuple[str, ...]:
    parts = value if isinstance(value, list | tuple) else str(value).split(",")
    names = tuple(str(part).strip().lower() for part in parts)
    if not names or len(set(names).intersection(LABEL_COLUMNS)) < len(names):
        raise ValueError(f"one of {listing(LABEL_COLUMNS)}, or several different ones")
    return names


def _option(
    kind: Callable[[Any], Any] | tuple[str, ...], formats: str, help: str, default: Any = None
) -> Any:
    """`kind` is a check or the choices. Without `formats`, the option applies to all."""
    about = {"kind": kind, "formats": formats.split(), "help": help, "default": default}
    return field(default=None, metadata=about)


@dataclass(frozen=True, repr=False)
class Reading:
    """How trees were read: each option of `read` as it was resolved, or None where it had no say.

    A forest has it as `reading`, and a model as `reading_`. It holds no paths and no data.
    """

    format: str | None = _option(tuple(SUFFIXES), "", "by default found from each file")
    targets: str | None = _option(
        ("folder", "root"), "", "take targets from the subfolders' names, or from the roots' labels"
    )
    target_type: str | None = _option(
        ("number", "text"), "", "what the targets are (default: numbers if they all look like it)"
    )
    mask: str | None = _option(
        ("none", "root", "inner"), "", "the labels to hide (default: those that hold targets)"
    )
    tree_column: Column | tuple[Column, ...] | None = _option(
        _columns, TABLES, "tables, json: the trees' column, by name or from 0; or several: a,b"
    )
    target_column: Column | None = _option(
        _column, f"{TABLES} kelp", "tables, json, kelp: the targets' column (default: target)"
    )
    name_column: Column | None = _option(
        _column, TABLES, "tables, json: the names' column (default: name or id)"
    )
    group_column: Column | None = _option(
        _column, f"{TABLES} kelp", "tables, json, kelp: the column that tells related rows"
    )
    sheet: Column | None = _option(
        _column, "workbook", "workbook: the sheet, by name or from 0 (default: the one with trees)"
    )
    notation: str | None = _option(
        NOTATIONS, TABLES, "tables, json: how a cell writes its tree (default: guessed)"
    )
    view: Column | tuple[Column, ...] | None = _option(
        _columns, "kelp svmlight-tk", "kelp, svmlight-tk: which tree of a line; or several: a,b"
    )
    words: bool | None = _option(
        switch,
        f"{TABLES} bracket kelp svmlight-tk",
        "bracket: keep bare words as leaves (default: yes)",
        default=True,
    )
    label_column: tuple[str, ...] | None = _option(
        _label_columns,
        "conllu",
        "conllu: the labels' column, or several (default: upos)",
        ("upos",),
    )
    linkage: str | None = _option(
        ("label", "node", "drop"),
        f"{TABLES} iupac kcf",
        "iupac, kcf: where a linkage goes (default: label)",
        default="label",
    )
    namespaces: bool | None = _option(
        switch, "xml", "xml: keep namespaces in labels (default: yes)", True
    )
    details: bool | None = _option(
        switch,
        "html xml",
        "html, xml: keep class words, and measure the text (default: yes for html, no for xml)",
        default=False,
    )
    unit: str | None = _option(
        ("module", "function"),
        " ".join(CODE_FORMATS),
        "source code: what makes one tree (default: module)",
        "module",
    )
    values: bool | None = _option(
        switch,
        f"{TABLES} python",
        "json: keep values (default: yes); python: keep identifiers and constants (default: no)",
        default=True,
    )
    measurements: bool | None = _option(
        switch, "", "keep numbers as measurements, not as labels or not at all (default: yes)", True
    )
    records: bool | None = _option(
        switch,
        TABLES,
        "json: split an array of objects, and heed the keys tree, target and id (default: yes)",
        default=True,
    )
    split: bool | None = _option(
        switch, "json jsonl", "json: take an array's items as records (default: guessed)"
    )
    nulls: bool | None = _option(
        switch, TABLES, "json: give a node to a key whose value is null (default: no)", False
    )
    numerals: str | None = _option(
        ("label", "number", "both"),
        TABLES,
        'json: what a string such as "75" gives (default: both a leaf and a measurement)',
        default="both",
    )
    places: bool | None = _option(
        switch, TABLES, "json: also name an array's numbers by their places (default: yes)", True
    )
    hide_nested: bool | None = _option(
        switch,
        TABLES,
        "json: hide the keys of targets, names and groups at every depth (default: yes)",
        default=True,
    )
    explicit: bool | None = _option(
        switch, TABLES, "json: read label/children objects as trees (default: guessed)"
    )
    label_key: str | None = _option(
        _key, TABLES, "json: the key of an explicit node's label (default: label)", "label"
    )
    children_key: str | None = _option(
        _key, TABLES, "json: the key of an explicit node's children (default: children)", "children"
    )

    views: tuple[tuple[str, "Reading | None"], ...] = ()  # that of each view, for Examples
    unordered: bool | None = None
    arrays: bool | None = None  # whether the trees are those of JSON's arrays
    hidden_keys: frozenset[str] | None = None  # for a file's reader; a forest has only `hidden`
    named: frozenset[str] = frozenset()  # the options that the user gave
    decisive: frozenset[str] = frozenset()  # those with which other trees would have come out
    unknown: bool | None = None  # a model file did not say, so the defaults of its time stand in

    @classmethod
    @lru_cache(64)
    def of(cls, facts: frozenset[Fact], named: frozenset[str]) -> Self:
        """An option that had several values is None. A value that decided counts first."""
        decisive = frozenset(name for name, _, decides in facts if decides)
        values = defaultdict(set)
        for name, value, decides in facts:
            if decides or name not in decisive:
                values[name].add(value)
        agreed = {name: each.pop() for name, each in values.items() if len(each) == 1}
        return cls(**agreed, named=named, decisive=decisive)

    @classmethod
    def from_dict(cls, stored: Any) -> Self:
        """The inverse of `as_dict`."""
        if not isinstance(stored, dict):
            raise ValueError("a reading must be a mapping")
        options = dict(stored)
        views = options.pop("views", {})
        if not isinstance(views, dict) or any(
            isinstance(v, dict) and "views" in v for v in views.values()
        ):
            raise ValueError("a reading is damaged")
        marks = {name: options.pop(name, None) for name in MARKS}
        sets: dict[str, Any] = {name: options.pop(name, []) for name in ("named", "decisive")}
        if not all(isinstance(mark, bool | None) for mark in marks.values()) or not all(
            isinstance(names, list) and all(name in list(OPTIONS) for name in names)
            for names in sets.values()
        ):
            raise ValueError("a reading is damaged")
        views = tuple((name, None if v is None else cls.from_dict(v)) for name, v in views.items())
        sets = {name: frozenset(names) for name, names in sets.items()}
        return cls(**checked(options), **marks, **sets, views=views)

    def as_dict(self) -> dict[str, Any]:
        """In JSON's types."""
        plain: dict[type, Callable[[Any], Any]] = {frozenset: sorted, tuple: list}
        stored = {
            name: plain[type(value)](value) if type(value) in plain else value
            for name, value in vars(self).items()
            if value is not None and name != "views"
        }
        views = {name: reading and reading.as_dict() for name, reading in self.views}
        return stored | {"views": views} if views else stored

    def __repr__(self) -> str:
        shown = {"views": dict(self.views)} if self.views else self.options()
        return f"Reading({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    @property
    def sibling_order(self) -> bool:
        """Whether the order of siblings means something."""
        return not self.unordered

    @property
    def hidden(self) -> frozenset[str]:
        """The keys that were taken out of JSON documents, which are their own records."""
        if self.tree_column not in (None, ""):
            return frozenset()
        columns = {name: getattr(self, name) for name in COLUMNS}
        if columns["target_column"] in TARGET_KEYS and "target_column" not in self.named:
            del columns["target_column"]  # every reading hides that
        return frozenset(str(column) for column in columns.values() if column is not None)

    def each_view(self) -> list[tuple[str, "Reading"]]:
        """Each view's name and reading. A forest that stands alone has one view, PLAIN."""
        return [(name, own or self) for name, own in self.views] or [(PLAIN, self)]

    def options(self) -> dict[str, Any]:
        """The options that have a value."""
        return {name: value for name in OPTIONS if (value := getattr(self, name)) is not None}

    def joined(self, other: "Reading") -> "Reading":
        """That of two forests as one."""
        if self == other:
            return self
        return Reading.of(self.facts() | other.facts(), self.named | other.named)

    def facts(self) -> frozenset[Fact]:
        names = self.decisive.union(self.options(), ["unordered", "arrays"])
        return frozenset((name, getattr(self, name), name in self.decisive) for name in names)

    def missed_by(self, other: "Reading") -> dict[str, Any]:
        """The options that the other must take to give the trees that this one does."""
        ours = self.options()
        shared = ours.keys() & self.decisive & other.decisive
        missed = {name: ours[name] for name in sorted(shared) if ours[name] != getattr(other, name)}
        if other.details and self.details is None:  # as in a model of an earlier release
            missed["details"] = False
        if self.arrays and other.split and not other.arrays:
            missed["split"] = False
        if self.unknown and "values" in other.named:
            missed.pop("values", None)
        if self.unknown and other.mask == "inner":
            missed["mask"] = "root"
        return missed


class _CommonOptions(TypedDict, total=False):
    """The options for type checkers. A test compares them with the fields of `Reading`."""

    targets: Literal["folder", "root"] | None
    target_type: Literal["number", "text"] | None
    mask: Literal["none", "root", "inner"] | None
    target_column: Column | None
    name_column: Column | None
    group_column: Column | None
    sheet: Column | None
    notation: str | None
    words: bool | None
    label_column: str | Sequence[str] | None
    linkage: Literal["label", "node", "drop"] | None
    namespaces: bool | None
    details: bool | None
    unit: Literal["module", "function"] | None
    values: bool | None
    measurements: bool | None
    records: bool | None
    split: bool | None
    nulls: bool | None
    numerals: Literal["label", "number", "both"] | None
    places: bool | None
    hide_nested: bool | None
    explicit: bool | None
    label_key: str | None
    children_key: str | None


class ForestOptions(_CommonOptions, total=False):
    """Options that choose one tree for each record."""

    tree_column: Column | None
    view: Column | None


class ExamplesOptions(_CommonOptions, total=False):
    """Options that choose several trees for each record."""

    tree_column: Sequence[Column]
    view: Sequence[Column]


OPTIONS = {each.name: each.metadata for each in fields(Reading) if each.metadata}
SWITCHES = frozenset(name for name, option in OPTIONS.items() if option["kind"] is switch)


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are not None, in the form that a Reading holds."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in OPTIONS:
            raise ValueError(f"there is no option {name!r}; formats take {', '.join(OPTIONS)}")
        given[name] = check(name, value, OPTIONS[name]["kind"])
    return given


def check(name: str, value: Any, kind: Any) -> Any:
    try:
        if callable(kind):
            return kind(value)
        if str(value).lower() in kind:
            return str(value).lower()
        raise ValueError(f"one of {', '.join(map(repr, kind))}")
    except ValueError as error:
        raise ValueError(f"{name} must be {error}, not {value!r}") from None


def check_applies(given: Iterable[str], formats: set[str], things: str = "") -> None:
    for name in given:
        if OPTIONS[name]["formats"] and formats.isdisjoint(OPTIONS[name]["formats"]):
            kinds = " or ".join(sorted(formats)) or "these"
            raise ValueError(f"the option {name} does not apply to {kinds}{things}")
