"""The manual's examples run, its links lead somewhere, and its reference is current."""

import doctest
import io
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from matplotlib import pyplot

import ktesn
from ktesn.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A line of shell, with its continuations and any here-document.
STATEMENT = re.compile(r"^(?:.*\\\n)*(?:.*<< *'?(\w+)'?\n(?:.*\n)*?\1|.+)$", re.MULTILINE)


def examples(page):
    """Blocks of `console` are for reading only: they install, or need other machines."""
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(language, code) for language, code in blocks if language in ("python", "sh", "pycon")]


def run_shell(code, monkeypatch, give_up):
    """`ktesn` runs in this process, since a new one would spend a second on its imports."""
    for statement in STATEMENT.finditer(code):
        before, ours, words = statement[0].replace("\\\n", "").partition("ktesn ")
        if not ours or before[-2:] not in ("", "| "):
            if not shutil.which(program := statement[0].split()[0]):
                give_up(f"{program} is not installed")
            subprocess.run(statement[0], shell=True, check=True)
            continue
        piped = subprocess.check_output(before[:-2], shell=True) if before else b""
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        assert main(shlex.split(words, comments=True)) == 0


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run_in_order_in_an_empty_folder(page, request, monkeypatch, give_up):
    public = ktesn.__all__ if page.name == "api.md" else ()
    names = {name: getattr(ktesn, name) for name in public}
    with TemporaryDirectory() as folder, chdir(folder):
        if any(re.search("fetch_|data/", code) for _, code in examples(page)):
            request.getfixturevalue("symlink")(request.getfixturevalue("data"), "data")
            monkeypatch.setenv("KTESN_DATA", "data")
        for language, code in examples(page):
            if language == "python":
                exec(code, names)
            elif language == "sh":
                run_shell(code, monkeypatch, give_up)
            else:
                session = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
                assert doctest.DocTestRunner().run(session).failed == 0
    pyplot.close("all")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for file, anchor in re.findall(r"\]\(([^#)]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_reference_is_current_and_complete():
    tool = runpy.run_path(str(ROOT / "tools" / "reference.py"))
    assert tool["PAGE"].read_text("utf-8") == tool["page"](), "run `make docs`"
    assert {*" ".join(tool["TOPICS"].values()).split(), *tool["MODULES"].values()} == {
        *ktesn.__all__
    }
