"""Printing results as Markdown."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def percent(scores: float | Sequence[float]) -> str:
    """The mean, and the standard deviation of more than one."""
    values = 100 * np.atleast_1d(scores)
    return f"{values.mean():.2f}" + (f" ({values.std(ddof=1):.2f})" if len(values) > 1 else "")


def spelled(setting: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in setting.items())


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in header, ["---"] * len(header), *rows:
        print("|", " | ".join(row), "|", flush=True)
