"""What a regressor takes out of its targets before the kernel sees them: a logarithm and a trend.

A kernel model flattens out beyond its training trees. A linear trend does not, so it is fitted
first, and the kernel learns what is left.
"""

from collections.abc import Collection, Iterator
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Between, Floats, require
from ktesn._utils.declared import Declared
from ktesn.trees import Dataset, Forest

MOST_MEASUREMENTS = 64  # of one view, among which a trend's terms are chosen
MOST_TERMS = 16
HUGE, LARGEST_EXPONENT = 1e100, 700
Number = Annotated[float, Between(-np.inf, np.inf)]


def commonest_measurements(forest: Forest, most: int) -> list[str]:
    counts = np.bincount(forest.measurements.columns)
    order = np.argsort(-counts, kind="stable")[:most]
    return [forest.measurements.names[column] for column in order if counts[column]]


def values_by_tree(forest: Forest, name: str | None) -> tuple[Any, Any, Floats]:
    """The nodes that have a measurement, their trees and their values. None is 1 at every node."""
    if name is None:
        nodes, values = np.arange(len(forest.labels)), np.ones(len(forest.labels))
    elif name in forest.measurements:
        nodes, values = forest.measurements.entries(name)  # type: ignore[assignment]
    else:
        nodes, values = np.empty(0, int), np.empty(0)
    return nodes, forest.offsets.searchsorted(nodes, "right") - 1, np.clip(values, -HUGE, HUGE)


class Summary(Declared):
    """One number for each tree: its size, or the sum or the mean of a measurement in it."""

    view: str | None
    measurement: str | None  # None for the size
    is_mean: bool
    floor: Number | None  # if given, the summary is raised to this and its logarithm is taken

    def __call__(self, trees: Dataset) -> Floats:
        """NaN for a tree that lacks the measurement."""
        forest = (trees if self.view is None else trees.view(self.view)).require_forest()
        if self.measurement is None:
            found = forest.sizes.astype(np.float64)
        else:
            _, owners, values = values_by_tree(forest, self.measurement)
            counts = np.bincount(owners, minlength=len(forest))
            found = np.where(counts, np.bincount(owners, values, len(forest)), np.nan)
            found /= np.maximum(counts, 1) if self.is_mean else 1
        return found if self.floor is None else np.log(np.maximum(found, self.floor))

    def check_state(self) -> None:
        require(self.floor is None or self.floor > 0, "a logarithm needs a positive floor")

    def __str__(self) -> str:
        what = f"the {'mean' if self.is_mean else 'sum'} of {self.measurement!r}"
        what = "the size" if self.measurement is None else what
        what = what if self.floor is None else f"the logarithm of {what}"
        return what if self.view is None else f"{what} in {self.view}"


def _summaries(trees: Dataset) -> Iterator[tuple[Summary, Floats]]:
    for view, forest in trees.forests.items():
        for name in None, *commonest_measurements(forest, MOST_MEASUREMENTS):
            for is_mean in (False,) if name is None else (False, True):
                summary = Summary(view, name, is_mean, None)
                values = summary(trees)
                yield summary, values
                if (least := float(np.nanmin(values))) > 0:
                    yield Summary(view, name, is_mean, least / 10), np.log(values)


class Trend(Declared):
    """A linear function of a few summaries, which is 0 for the mean training tree."""

    target: Annotated[int, Between(0)]
    summaries: list[Summary]
    centres: list[Number]
    slopes: list[Number]

    def check_state(self) -> None:
        lengths = {len(self.summaries), len(self.centres), len(self.slopes)}
        require(len(lengths) == 1, "each term of a trend needs its slope")

    @classmethod
    def fit(cls, target: int, trees: Dataset, y: Floats, weights: Floats) -> Self:
        """Least squares. Terms are added one at a time, while they lower the extended BIC."""
        if not trees.forests:
            raise ValueError("a trend reads whole trees, so Nodes take no trend_targets")
        summaries, columns = zip(*_summaries(trees), strict=True)
        table = np.ma.masked_invalid(np.column_stack(columns))
        centres = np.ma.filled(np.ma.average(table, 0, weights), 0)
        root = np.sqrt(weights / weights.mean())
        design = (table - centres).filled(0) * root[:, np.newaxis]
        y = (y - np.average(y, weights=weights)) * root
        lengths = np.linalg.norm(design, axis=0)
        lengths[lengths <= 1e-9 * abs(centres) * len(y) ** 0.5] = np.inf  # these are constant
        design /= lengths

        least_gain = 1 - np.exp(-(np.log(len(y)) + 2 * np.log(len(summaries))) / len(y))
        chosen: list[int] = []
        rest, residuals = design.copy(), y.copy()
        while len(chosen) < min(MOST_TERMS, len(y) // 4):
            squares = np.square(rest).sum(axis=0)
            gains = np.square(residuals @ rest) / np.where(squares > 1e-8, squares, np.inf)
            best = int((gains >= gains.max() * (1 - 1e-9)).argmax())  # of equal ones, the simplest
            if gains[best] <= max(least_gain * (residuals @ residuals), 1e-20 * (y @ y)):
                break
            chosen.append(best)
            direction = rest[:, best] / squares[best] ** 0.5
            residuals -= direction * (direction @ residuals)
            rest -= np.outer(direction, direction @ rest)
        slopes = np.linalg.lstsq(design[:, chosen], y, rcond=None)[0] / lengths[chosen]
        return cls(
            target, [summaries[i] for i in chosen], centres[chosen].tolist(), slopes.tolist()
        )

    def terms(self, trees: Dataset) -> Iterator[tuple[Summary, Floats]]:
        for summary, centre, slope in zip(self.summaries, self.centres, self.slopes, strict=True):
            yield summary, slope * np.nan_to_num(summary(trees) - centre)

    def __call__(self, trees: Dataset) -> Floats:
        return sum((values for _, values in self.terms(trees)), np.zeros(len(trees)))

    def by_node(self, example: Dataset) -> Floats:
        """One example's value, split among the nodes of its views by the size of their numbers."""
        scores = {view: np.zeros(len(each.labels)) for view, each in example.forests.items()}
        for summary, [value] in self.terms(example):
            nodes, _, values = values_by_tree(example.forests[summary.view], summary.measurement)
            sizes = abs(values) if values.any() else np.ones(len(values))
            scores[summary.view][nodes] += value * sizes / sizes.sum()
        return np.concatenate([*scores.values()])


class TargetTransform(Declared):
    """Targets are in columns. Of some, the logarithm is taken; then any trends are subtracted."""

    logged: list[Annotated[int, Between(0)]]
    trends: list[Trend]

    @classmethod
    def fit(
        cls, logged: Collection[int], trended: Collection[int], trees: Any, y: Any, weights: Floats
    ) -> Self:
        y = y.reshape(len(y), -1)
        for name, targets in ("log_targets", logged), ("trend_targets", trended):
            if not isinstance(targets, Collection) or not set(targets) <= set(range(y.shape[1])):
                raise ValueError(f"{name} must list targets by their numbers from 0, not {targets}")
        transform = cls(sorted(map(int, set(logged))), [])
        if (y[:, transform.logged] <= 0).any():
            raise ValueError("the logarithm of a target needs all its values to be positive")
        y = transform.logarithms(y)
        trends = (Trend.fit(int(each), trees, y[:, each], weights) for each in sorted(set(trended)))
        transform.trends = [trend for trend in trends if trend.summaries]
        return transform

    def logarithms(self, y: NDArray[Any]) -> Floats:
        """A copy of y with a column for each target, and the logarithms of the `logged` ones."""
        y = np.array(y[:, np.newaxis] if y.ndim == 1 else y, np.float64)
        y[:, self.logged] = np.log(y[:, self.logged])
        return y

    def exponentials(self, values: Floats) -> Floats:
        values = values.copy()
        exponents = np.clip(values[..., self.logged], -LARGEST_EXPONENT, LARGEST_EXPONENT)
        values[..., self.logged] = np.exp(exponents)
        return values

    def with_trends(self, outputs: Floats, trees: Any, sign: int = 1) -> Floats:
        outputs = outputs.copy()
        for trend in self.trends:
            outputs[:, trend.target] += sign * trend(trees)
        return outputs

    def forward(self, y: NDArray[Any], trees: Any) -> Floats:
        """What the kernel model is to learn."""
        return self.with_trends(self.logarithms(y), trees, -1)

    def inverse(self, outputs: Floats, trees: Any) -> Floats:
        """The predictions, from the kernel model's outputs."""
        return self.exponentials(self.with_trends(outputs, trees))
