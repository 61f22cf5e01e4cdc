"""Random programs in each language that is read, and the ways to disguise a copy."""

import random
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ktesn


class Syntax(NamedTuple):
    suffix: str
    function: str
    declaration: str = "int {name} = {value};"
    file: str = "{body}"
    branch: str = "if ({test}) {{\n{body}\n}}"
    loop: str = "while ({test}) {{\n{body}\n}}"
    comment: str = "//"


C_FUNCTION = "int {name}(int v0, int v1) {{\n{body}\n}}"
IN_CLASS = "class Main {{\n{body}\n}}"
LET = "let {name} = {value};"
SYNTAXES = {
    "c": Syntax(".c", C_FUNCTION),
    "cpp": Syntax(".cpp", C_FUNCTION, "auto {name} = {value};", "namespace work {{\n{body}\n}}"),
    "csharp": Syntax(".cs", f"static {C_FUNCTION}", "var {name} = {value};", IN_CLASS),
    "go": Syntax(
        ".go",
        "func {name}(v0 int, v1 int) int {{\n{body}\n}}",
        "{name} := {value};",
        "package main\n{body}",
        "if {test} {{\n{body}\n}}",
        "for {test} {{\n{body}\n}}",
    ),
    "java": Syntax(".java", f"static {C_FUNCTION}", file=IN_CLASS),
    "javascript": Syntax(".js", "function {name}(v0, v1) {{\n{body}\n}}", LET),
    "python": Syntax(
        ".py",
        "def {name}(v0, v1):\n{body}",
        "{name} = {value}",
        branch="if {test}:\n{body}",
        loop="while {test}:\n{body}",
        comment="#",
    ),
    "rust": Syntax(".rs", "fn {name}(v0: i32, v1: i32) -> i32 {{\n{body}\n}}", LET),
    "tsx": Syntax(".tsx", "const {name} = (v0: number, v1: number) => {{\n{body}\n}};", LET),
    "typescript": Syntax(".ts", "function {name}(v0: number, v1: number) {{\n{body}\n}}", LET),
}


def _expression(rng, depth):
    if not depth or rng.random() < 0.25:
        return rng.choice([f"v{rng.randrange(6)}", str(rng.randrange(9))])
    left, right = _expression(rng, depth - 1), _expression(rng, depth - 1)
    forms = [f"f{rng.randrange(9)}({left}, {right})", f"v{rng.randrange(6)}[{left}]"]
    return rng.choice(forms + [f"{left} {operator} {right}" for operator in "+-*/%"])


def _block(rng, syntax, n_statements, depth):
    lines = []
    for _ in range(n_statements):
        name, value = f"v{rng.randrange(6)}", _expression(rng, 2)
        forms = [syntax.declaration, "{name} = {value};", "{name} += {value};"]
        form = rng.choice(forms + [syntax.branch, syntax.loop] * depth)
        test = f"{name} {rng.choice(['!=', '==', '<=', '>='])} {value}"
        body = _block(rng, syntax, 2, 0) if "{body}" in form else ""
        lines.append(form.format(name=name, value=value, test=test, body=body))
    return textwrap.indent("\n".join(lines), "    ")


def functions(language, seed, count=4):
    """The texts of some functions, which another seed makes otherwise."""
    rng, syntax = random.Random(seed), SYNTAXES[language]
    bodies = [f"{_block(rng, syntax, 5, 1)}\n    return v0;" for _ in range(count)]
    return [syntax.function.format(name=f"f{n}", body=body) for n, body in enumerate(bodies)]


def program(language, parts):
    return SYNTAXES[language].file.format(body="\n".join(parts)) + "\n"


def renamed(code):
    return re.sub(r"\b([vf])(\d)\b", lambda name: f"my_{name[1]}{9 - int(name[2])}", code)


def reformatted(language, code):
    """With other spaces, blank lines, comments and line ends."""
    code = code.replace("    ", "\t").replace(", ", " ,  ").replace(" + ", "+")
    return code.replace("\n", f"  {SYNTAXES[language].comment} my own wörk\r\n\r\n")


def write_programs(folder, language, programs):
    """Write each list of functions, or each text, to a file that is named after its key."""
    for name, parts in programs.items():
        path = Path(folder, name + SYNTAXES[language].suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((parts if isinstance(parts, str) else program(language, parts)).encode())
    return folder


def random_trees(count, size):
    """Trees of one size, of random shapes and labels."""
    rng = np.random.RandomState(0)
    parents = [[-1, *map(rng.randint, range(1, size))] for _ in range(count)]
    return ktesn.from_parents(parents, rng.randint(30, size=(count, size)).astype(str).tolist())
