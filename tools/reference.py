"""Write docs/api.md from the docstrings: `make docs`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ktesn
from ktesn._utils.declared import Declared

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
OPENING = """# API reference

These are all the public names. `make docs` builds this page from their docstrings. Estimators also
have scikit-learn's `get_params`, `set_params` and, where it applies, `score`. Each command lists
its flags with `--help`."""
TOPICS = {
    "Trees": "read parse as_forest from_parents Forest Tree Examples Nodes FormatError",
    "The kernel": (
        "gram KTESN default_kernel ProfileKernel MeasurementKernel PairKernel VectorKernel "
        "TreeKernel set_gram "
        "Reservoir"
    ),
    "Learning": "AutoClassifier AutoRegressor TreeSVC GramSearchCV save load",
    "Without classes": "explore Exploration copies Copies",
    "Readouts without a kernel": "TreeESN TreeESNClassifier TreeESNRegressor",
    "Scale": "TreeHasher TreeNystroem nearest dask_gram",
}
MODULES = {"Pictures": "plot", "Data sets": "datasets", "Other kernels": "baselines"}


def _prose(text: str) -> str:
    return " ".join(text.replace("``", "`").split())


def _call(name: str, target: Any) -> str:
    if inspect.isclass(target) and issubclass(target, Exception):
        return name
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(target).parameters.values()
        if each.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def _is_internal(owner: type, label: str) -> bool:
    """Whether the member, or one that it overrides, is marked as `internal` or serves loading."""
    if label in vars(Declared):
        return True
    members = (vars(base).get(label) for base in owner.__mro__)
    return any(hasattr(getattr(each, "fget", each), "is_internal") for each in members)


class Writer:
    """Turns numpydoc into Markdown. What several names share is described at the first."""

    def __init__(self) -> None:
        self.first_with: dict[Any, str] = {}

    def _entries(self, name: str, section: str) -> Iterator[str]:
        shared: dict[str, list[str]] = {}
        for entry in re.split(r"\n(?=\S)", section.strip()):
            head, _, meaning = entry.partition("\n")
            label, _, kind = head.partition(" : ")
            if meaning and (first := self.first_with.setdefault(entry, name)) != name:
                shared.setdefault(first, []).append(f"`{label}`")
            else:
                head = f"`{label}` ({kind})" if kind else label
                yield f"- {head}: {_prose(meaning)}" if meaning else f"- {head}"
        for first, labels in shared.items():
            yield f"- {', '.join(labels)}: as in `{first}`"

    def _docstring(self, name: str, target: Any) -> Iterator[str]:
        summary, *sections = re.split(r"\n(\w+)\n-+\n", inspect.getdoc(target) or "")
        yield from map(_prose, summary.split("\n\n"))
        for title, section in zip(sections[::2], sections[1::2], strict=True):
            yield f"{title}:"
            if title == "Examples":
                yield f"```pycon\n{section.strip()}\n```"
            else:
                yield "\n".join(self._entries(name, section))

    def _members(self, name: str, owner: type) -> Iterator[str]:
        shared: dict[str, list[str]] = {}
        for label, member in inspect.getmembers(owner):
            function = member.fget if isinstance(member, property) else member
            ours = inspect.isfunction(function) and function.__module__.startswith("ktesn")
            if not (ours and function.__doc__) or (label[0] == "_" and label != "__call__"):
                continue
            if _is_internal(owner, label):
                continue
            if (first := self.first_with.setdefault(inspect.unwrap(function), name)) != name:
                shared.setdefault(first, []).append(f"`{label}`")
                continue
            yield f"#### `{_call(label, member) if function is member else label}`"
            yield from self._docstring(f"{name}.{label}", function)
        for first, labels in shared.items():
            yield f"It has {', '.join(labels)} as `{first}` does."

    def describe(self, name: str, target: Any) -> Iterator[str]:
        yield f"### {name}"
        yield f"`{_call(f'ktesn.{name}', target)}`"
        yield from self._docstring(name, target)
        if inspect.isclass(target):
            yield from self._members(name, target)


def page() -> str:
    writer, parts = Writer(), [OPENING]
    for title, names in TOPICS.items():
        parts.append(f"## {title}")
        for name in names.split():
            parts += writer.describe(name, getattr(ktesn, name))
    for title, module_name in MODULES.items():
        module = getattr(ktesn, module_name)
        parts += [f"## {title}", _prose(module.__doc__)]
        for name in module.__all__:
            parts += writer.describe(f"{module_name}.{name}", getattr(module, name))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
