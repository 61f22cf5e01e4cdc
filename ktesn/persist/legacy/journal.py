"""Resuming a Zarr store whose journal an earlier release began."""

from typing import Any

from ktesn.trees import Dataset

# A journal's digest of the trees covers these columns, whether or not its kernel read them.
ALWAYS_DIGESTED = frozenset({"features", "labelled", "vectors"})

# What held before each of these parameters existed, and so for a journal that lacks it.
BEFORE: dict[str, Any] = dict.fromkeys(["parents", "idf", "pair", "symmetric", "first_word"], False)
BEFORE |= {"features": True, "dtype": "float64", "exponent": 1, "min_depth": 0, "along": "children"}
FIRST_READING = " (version 0.1 read JSON with --no-values, and Newick with --no-measurements)"
FIRST_SOM_DEGREE = 100  # version 0.1 trained other maps on trees with wider nodes


def _is_of_first_release(job: dict[str, Any]) -> bool:
    return "dtype" not in job


def todays_parameters(job: dict[str, Any], names: Any, training: Dataset, folder: Any) -> Any:
    """The values of the named parameters by which today's code continues a journal's matrix."""
    job = dict(job)
    if _is_of_first_release(job):
        if isinstance(job.get("epsilon"), str) and job.get("exponent") == "psd":
            job["exponent"] = job["n_units"] // 2 + 1  # "psd" now widens such a radius
        if job.get("kernel") == "som":
            widest = max(forest.degrees.max() for forest in training.forests.values())
            if widest > FIRST_SOM_DEGREE:
                raise ValueError(f"{folder} was begun with an older map; delete it")
    return {name: job.get(name, BEFORE.get(name)) for name in names}


def reading_hint(job: dict[str, Any]) -> str:
    """What to add to the message that a journal was begun with other trees."""
    return FIRST_READING if _is_of_first_release(job) else ""
