"""Collects the figures of a run, prints them, and keeps them for the chart."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from bench.data import DATA, OUTPUT

_figures: dict[str, dict[str, Any]] = {}


@pytest.fixture(scope="session")
def data() -> Path:
    return DATA


@pytest.fixture
def report() -> Callable[..., None]:
    """report(title, **figures) adds a line to the summary."""
    return lambda title, **figures: _figures.setdefault(title, {}).update(figures)


def _shown(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) and value < 1000 else f"{value}".split(".")[0]


def pytest_terminal_summary(terminalreporter: Any) -> None:
    if not _figures:
        return
    terminalreporter.section("times in seconds, and ratios")
    for title, figures in _figures.items():
        listed = ", ".join(f"{name.replace('_', ' ')} {_shown(v)}" for name, v in figures.items())
        terminalreporter.line(f"{title}: {listed}")
    path = OUTPUT / "speed.json"
    OUTPUT.mkdir(exist_ok=True)
    earlier = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(earlier | _figures, indent=1))
