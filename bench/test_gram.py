"""The Gram matrix against its rivals, with the results checked against each other."""

from functools import partial

import numpy as np
import pytest

import ktesn
from bench.measuring import THREADS, best_times, difference, timed
from bench.rivals import RIVALS, Given, literal
from bench.workloads import SETTINGS, forest, parameters

CASES = [
    *(("TREC", setting, "float64") for setting in SETTINGS),
    ("TREC", "usual", "float32"),
    *((name, "usual", "float64") for name in ("INEX 2006", "no repeats", "large trees", "small")),
]
TOLERANCES = {"float64": 1e-11, "float32": 1e-5}
SAMPLED = 32  # a rival's trial does one part in this many of its work
HOPELESS = 2.0  # a rival whose trial is this much slower than another's full run is not run
LONG = 4.0  # seconds; a rival that takes longer runs only once


def given_for(trees, dtype, **options):
    [given] = Given.rounds_of(trees, **options)
    return given.in_single() if dtype == "float32" else given


def rival_times(given, expected):
    """Of those that could win."""
    dtype, trials, times = expected.dtype.name, {}, {}
    warm_up = given_for(forest("small"), dtype)
    for name, rival in RIVALS.items():
        rival(warm_up)
        trials[name] = SAMPLED * timed(partial(rival, given, SAMPLED))[0]
    for name in sorted(trials, key=trials.get):
        if trials[name] < max(LONG, HOPELESS * min(times.values(), default=np.inf)):
            times[name], matrix = timed(partial(RIVALS[name], given))
            assert difference(expected, matrix) < TOLERANCES[dtype]
            del matrix
    return times


@pytest.mark.parametrize(("name", "setting", "dtype"), CASES)
def test_against_rivals(name, setting, dtype, report):
    """First runs check the results and find the best rival, which then takes turns with us."""
    trees, options = forest(name), parameters(name, setting)
    ours = partial(ktesn.gram, trees, dtype=dtype, n_jobs=THREADS, **options)
    first, matrix = timed(ours)
    given = given_for(trees, dtype, **options)
    n_pairs = max(2, min(1000, int(1e7 / trees.sizes.mean() ** 2)))
    pairs = np.random.RandomState(0).randint(len(trees), size=(n_pairs, 2))
    sampled, values = timed(partial(literal, given, pairs))
    assert np.abs(values - matrix[tuple(pairs.T)]).max() < TOLERANCES[dtype] * matrix.max()

    times = rival_times(given, matrix)
    best = min(times, key=times.get)
    sides = [ours, partial(RIVALS[best], given)][: 1 + (times[best] < LONG)]
    mine, *theirs = best_times(*sides, rounds=100 if name == "small" else 3, warm=True)
    mine, theirs = min(mine, first), min([times[best], *theirs])
    report(
        f"{name}, {setting}" + ", float32" * (dtype == "float32"),
        ktesn=mine,
        **{best: theirs},
        speedup=theirs / mine,
        literal_scaled=sampled / n_pairs * matrix.size / 2 / THREADS,
    )


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("TREC", {}),
        ("TREC", {"input_scaling": 0.01}),
        ("TREC", {"input_scaling": 0.01, "n_units": 25}),
        ("POJ-104", {}),
        ("sentiment", {}),
    ],
    ids=str,
)
def test_the_default_kernel(name, changes, report):
    """Against exponent 1 with the same D, and against itself in single precision."""
    default = partial(ktesn.gram, forest(name), n_jobs=THREADS, **changes)
    single = partial(default, dtype="float32")
    error = difference(default(), single())
    assert error < TOLERANCES["float32"]
    runs = partial(default, exponent=1), default, single
    linear, double, single = best_times(*runs, rounds=2, warm=True)
    report(
        f"the default on {name}, {changes}",
        exponent_1=linear,
        default=double,
        over_exponent_1=double / linear,
        single=single,
        gain_of_single=double / single,
        error=error,
    )
