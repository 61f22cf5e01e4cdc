"""Imports run one way, from each part of the package to the parts before it."""

import ast
from pathlib import Path

import pytest

import ktesn

PACKAGE = Path(ktesn.__file__).parent
CORE = ["_utils", "trees", "formats", "reservoir", "pairsum", "engine"]
ESTIMATORS = ["kernels", "baselines", "approx", "learn", "exploring"]
ORDER = [*CORE, *ESTIMATORS, "scale", "persist", "plot", "datasets", "cli"]


def imports(part):
    """The dotted names that a part imports, inside functions too."""
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_part_has_its_place():
    assert {path.stem for path in PACKAGE.glob("?[!_]*")} - {"py"} == set(ORDER)


@pytest.mark.parametrize("part", ORDER)
def test_a_part_imports_only_earlier_parts(part):
    allowed = {"_utils", part} if part == "pairsum" else set(ORDER[: ORDER.index(part) + 1])
    if part == "cli":
        allowed.add("")  # the package itself, for its version
    assert {"".join(name[1:2]) for name in imports(part) if name[0] == "ktesn"} <= allowed


@pytest.mark.parametrize("part", CORE)
def test_the_core_does_without_scikit_learn(part):
    assert "sklearn" not in {name[0] for name in imports(part)}
