"""A type checker accepts good calls, and rejects misspelt and mistyped ones."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import ktesn
from ktesn.kernels.functions import SetOptions, SetParameters
from ktesn.kernels.ktesn import KTESNOptions
from ktesn.kernels.parameters import CommonOptions, CommonParameters
from ktesn.reservoir import ReservoirOptions, ReservoirParameters

GOOD = """\
import ktesn
from ktesn import KTESN, gram
f = ktesn.read("trees.txt")
gram(f, epsilon=0.1, depth=2, counts="sqrt").diagonal()
gram(f[:3], ktesn.parse("(a)"), epsilon="auto", dtype="float32")
KTESN(depth=2, along="preorder", bins=(4, 12)).fit(f).transform(f).shape
kernel: ktesn.TreeKernel = 0.5 * KTESN() + ktesn.ProfileKernel(gamma=1) * ktesn.default_kernel(f)
ktesn.TreeSVC(kernel, C=3).fit(f).predict(f)
tree: ktesn.Tree = f[0]
pairs: ktesn.Examples = ktesn.read("pairs.csv", tree_column=["q", "a"])
ktesn.load("model.ktesn").predict(f)
ktesn.plot.gram(gram(f))
ktesn.baselines.SubsetTreeKernel(decay=0.4)
""".splitlines()
BAD = {
    "gram(f, epsilonn=0.1)": "call-arg",
    'gram(f, depth="two")': "arg-type",
    'gram(f, counts="some")': "arg-type",
    'KTESN(depth="two")': "arg-type",
    "KTESN(dept=2)": "call-arg",
    "KTESN(reservoir_=None)": "call-arg",
    'ktesn.default_kernel(f, depth="two")': "arg-type",
    "ktesn.no_such_function()": "attr-defined",
    "ktesn.plot.no_such_function()": "attr-defined",
    'ktesn.read("trees.txt", no_such_option=1)': "call-overload",
    'ktesn.read("trees.txt").no_such_method()': "attr-defined",
    'text: str = ktesn.parse("(a)")': "assignment",
    'ktesn.parse("(a)")[0].no_such_method()': "attr-defined",
    'ktesn.load("model.ktesn").no_such_method()': "attr-defined",
}


def test_mypy_rejects_each_bad_call_and_nothing_else(tmp_path):
    pytest.importorskip("mypy")
    lines = [*GOOD, *BAD]
    (tmp_path / "program.py").write_text("\n".join(lines))
    # mypy refuses to start in site-packages, where an installed ktesn lies.
    compiled = shutil.ignore_patterns("*.so", "*.pyd", "*.pyc")
    shutil.copytree(Path(ktesn.__file__).parent, tmp_path / "ktesn", ignore=compiled)
    flags = ["--follow-imports=silent", "--ignore-missing-imports", "--config-file="]
    flags += ["--no-site-packages", f"--cache-dir={os.devnull}"]  # other packages would take long
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *flags, tmp_path / "program.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    errors = re.findall(r"program\.py:(\d+): error: .*\[([\w-]+)\]$", done.stdout, re.M)
    assert {lines[int(number) - 1]: code for number, code in errors} == BAD, done


@pytest.mark.parametrize(
    ("options", "declared"),
    [
        (CommonOptions, CommonParameters),
        (KTESNOptions, ktesn.KTESN),
        (ReservoirOptions, ReservoirParameters),
        (SetOptions, SetParameters),
    ],
)
def test_the_options_are_exactly_the_parameters(options, declared):
    parameters = {each.name: each.type for each in fields(declared) if each.init}
    assert options.__annotations__ == parameters
    assert not options.__required_keys__
