"""A setting is a plain dict that describes a model.

It holds the machine's parameters and those of the leading KTESN. Under "added" it may list more
terms of the kernel, each with a "weight". A term with a "kind" is a VectorKernel.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from ktesn.engine import KernelParameters
from ktesn.kernels import KTESN, TreeKernel, VectorKernel

Setting = dict[str, Any]

MACHINE = "C", "multi_class", "alpha"
OF_VECTORS = "vector_kernel", "vector_weight", "vector_gamma", "vector_combine"
DEFAULTS = {field.name: field.default for field in fields(KernelParameters)}
OF_THE_ESTIMATOR = "n_jobs", "progress", "label_vectors"


def checked_fixed(fixed: Any, machine: tuple[str, ...]) -> Setting:
    """The parameters that a user keeps out of the search."""
    if not isinstance(fixed, Mapping | None):
        raise ValueError(f'fixed must be a dict, such as {{"depth": 2}}, not {fixed!r}')
    known = [name for name in (*DEFAULTS, *machine, *OF_VECTORS) if name not in OF_THE_ESTIMATOR]
    for name in fixed or ():
        if name not in known:
            raise ValueError(f"{name!r} cannot be fixed; these can: {', '.join(known)}")
    return dict(fixed or {})


def lead_of(setting: Setting) -> Setting:
    return {name: value for name, value in setting.items() if name in DEFAULTS}


def machine_of(setting: Setting) -> Setting:
    return {name: value for name, value in setting.items() if name in MACHINE}


def _term_kernel(term: Setting, label_vectors: Any) -> TreeKernel:
    if "kind" in term:
        return VectorKernel(term["kind"], term.get("gamma"), normalize=term["normalize"])
    # Only terms that are meant for vectors read the nodes' features, and only those take these.
    graded = term["epsilon"] != 0 and term.get("features", True)
    return KTESN(**lead_of(term), label_vectors=label_vectors if graded else None)


def kernel_of(setting: Setting, label_vectors: Any) -> TreeKernel:
    kernel = _term_kernel(lead_of(setting), label_vectors)
    for term in setting.get("added", ()):
        added = term["weight"] * _term_kernel(term, label_vectors)
        kernel = kernel * added if term.get("product") else kernel + added
    return kernel


def _spelled_term(term: Setting) -> str:
    name = "VectorKernel" if "kind" in term else "KTESN"
    shown = (
        f"{key}={value!r}"
        for key, value in term.items()
        if key == "kind" or (key in DEFAULTS and value != DEFAULTS[key])
    )
    return f"{name}({', '.join(shown)})"


def spelled(setting: Setting) -> list[str]:
    """The kernel as code, a term a line."""
    return [_spelled_term(lead_of(setting))] + [
        f"{'*' if term.get('product') else '+'} {term['weight']:g} * {_spelled_term(term)}"
        for term in setting.get("added", ())
    ]
