"""Imports run one way between the parts of the package, and only to public names."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest
from reference import run_script

import ktesn

PACKAGE = Path(ktesn.__file__).parent
CORE = ["_utils", "trees", "io", "nodes", "reservoir", "pairsum", "kernels"]
MODELS = ["baselines", "estimators", "approx", "search", "report", "exploration", "copying"]
ORDER = [*CORE, *MODELS, "persist", "scale", "plot", "datasets", "cli"]
OF_NAMED_TUPLES = {"_asdict", "_field_defaults", "_fields", "_make", "_replace"}

each_part = pytest.mark.parametrize("part", ORDER)


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def files(part, suffix):
    return [*PACKAGE.glob(f"{part}{suffix}"), *PACKAGE.glob(f"{part}/**/*{suffix}")]


@cache
def modules(part):
    """The syntax tree of each of a part's Python files and stubs."""
    paths = files(part, ".py") + files(part, ".pyi")
    return {str(path.relative_to(PACKAGE)): ast.parse(path.read_bytes()) for path in paths}


def imported_by(module):
    """The dotted path of each import, inside functions too, and the name that it binds."""
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            for alias in node.names:
                path = alias.name.split(".")
                yield path, alias.asname or path[0]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import hides which part it reaches"
            for alias in node.names:
                yield [*node.module.split("."), alias.name], alias.asname or alias.name


def imports(part):
    """The dotted paths within the package that a part imports, from Cython too."""
    paths = [path for module in modules(part).values() for path, _ in imported_by(module)]
    for source in files(part, ".pyx") + files(part, ".pxd"):
        found = re.findall(r"^\s*from (ktesn\S*) c?import", source.read_text("utf-8"), re.M)
        paths += [name.split(".") for name in found]
    return [path[1:] for path in paths if path[0] == "ktesn" and path[1:] != ["__version__"]]


@cache
def defined_in(part):
    """The names of the functions, variables and attributes that a part defines."""
    names = set()
    for module in modules(part).values():
        for node in ast.walk(module):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                names.add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.add(node.id)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                names.add(node.attr)
    return names


def changed_by(module):
    """The names on whose objects a module's top level sets an attribute."""
    pending = list(module.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            continue
        pending += ast.iter_child_nodes(node)
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield re.match(r"\w*", ast.unparse(node))[0]
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("setattr", "delattr"):
            yield re.match(r"\w*", ast.unparse(node.args[0]))[0]


def test_every_part_has_its_place():
    sources = [path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py")]
    parts = {Path(path.parts[0]).stem for path in sources}
    assert parts - {"__init__", "__main__"} == set(ORDER)


@each_part
def test_a_part_imports_only_earlier_parts(part):
    allowed = {"_utils", part} if part == "pairsum" else set(ORDER[: ORDER.index(part) + 1])
    assert {path[0] for path in imports(part) if path} - allowed == set()


@each_part
def test_a_part_imports_nothing_private_of_another(part):
    foreign = [path for path in imports(part) if path and path[0] != part]
    assert [".".join(path) for path in foreign if any(map(is_private, path[1:]))] == []


@each_part
def test_a_part_reaches_no_private_attribute_of_another(part):
    of_others = set().union(*map(defined_in, ORDER)) - defined_in(part) - OF_NAMED_TUPLES
    reached = [
        f"{path}:{node.lineno} {node.attr}"
        for path, module in modules(part).items()
        for node in ast.walk(module)
        if isinstance(node, ast.Attribute) and is_private(node.attr) and node.attr in of_others
    ]
    assert reached == []


@each_part
def test_a_part_patches_no_other_on_import(part):
    for name, module in modules(part).items():
        own = ["ktesn", part]
        foreign = {to for path, to in imported_by(module) if path[0] == "ktesn" and path[:2] != own}
        assert foreign.isdisjoint(changed_by(module)), name


def test_the_core_does_without_scikit_learn():
    code = f"""
        import pkgutil
        from importlib import import_module

        for part in {CORE}:
            package = import_module("ktesn." + part)
            for found in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
                import_module(found.name)
        forest = random_forest(20)
        ktesn.gram(forest)
        ktesn.gram(forest, depth=2, epsilon=0, idf=True)
        ktesn.default_kernel(forest).fit(forest).transform(forest[:2])
        print("sklearn" in sys.modules)
    """
    assert run_script(code) == "False"
