"""`copies` on a folder of source files against copydetect, and among very many functions."""

import random
import shutil
import subprocess
import sys
import sysconfig
from itertools import combinations
from pathlib import Path

import pytest
from copydetect import CodeFingerprint, compare_files

from bench.measuring import THREADS, in_new_process, timed
from bench.test_copies import functions

N_FILES, LEAST_BYTES, MOST_BYTES = 1000, 1000, 30_000
EVERY = 50  # the rival compares one pair in so many, and its time is scaled
K, WINDOWS = 25, (1, 16)  # its defaults, and winnowing that keeps about an eighth of the hashes
SUFFIXES = {"python": (".py",), "cpp": (".c", ".cc", ".cpp", ".h", ".hpp")}


def _submissions(language: str, folder: Path) -> list[Path]:
    """Random source files of the installed packages and of Python, of the size of homework."""
    tops = {sysconfig.get_path(name) for name in ("purelib", "include")}
    files = sorted(
        file
        for top in tops
        for file in Path(top).rglob("*")
        if file.suffix in SUFFIXES[language] and LEAST_BYTES <= file.stat().st_size <= MOST_BYTES
    )
    random.Random(0).shuffle(files)
    suffix = ".py" if language == "python" else ".cpp"
    return [shutil.copy(file, folder / f"{n}{suffix}") for n, file in enumerate(files[:N_FILES])]


def _copydetect_seconds(files: list[Path], language: str, window: int) -> float:
    """It has no threads, so it is credited with sharing its work evenly among the cores."""
    options = {"language": language, "encoding": "latin-1"}
    reading, prints = timed(lambda: [CodeFingerprint(file, K, window, **options) for file in files])
    pairs = list(combinations(prints, 2))[::EVERY]
    comparing, _ = timed(lambda: [compare_files(*pair)[1] for pair in pairs])
    return (reading + EVERY * comparing) / THREADS


@pytest.mark.parametrize("language", SUFFIXES)
def test_from_a_folder_to_the_ranked_pairs(report, tmp_path, language) -> None:
    """Our time is that of the whole command. The rival's leaves out its start and its report."""
    files = _submissions(language, tmp_path)
    command = [sys.executable, "-m", "ktesn", "copies", tmp_path, "--n-jobs", str(THREADS)]
    ours = min(timed(lambda: subprocess.check_output(command))[0] for _ in range(2))
    default, winnowed = (_copydetect_seconds(files, language, window) for window in WINDOWS)
    report(
        f"copies among {len(files):,} files of {language}",
        seconds=ours,
        copydetect=default,
        copydetect_winnowed=winnowed,
        times_faster=min(default, winnowed) / ours,
    )


def test_many_functions(report) -> None:
    n_functions = len(functions())
    found = in_new_process("""
        from bench.test_copies import functions
        trees = functions()
        found["seconds"], copies = timed(lambda: ktesn.copies(trees, n_jobs=THREADS))
        found["pairs"] = len(copies.pairs)
    """)
    figures = {"seconds": found["seconds"], "peak_GB": found["peak"] / 1e9, "pairs": found["pairs"]}
    report(f"copies among {n_functions:,} functions", **figures)
