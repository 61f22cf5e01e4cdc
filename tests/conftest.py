import itertools
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings

import ktesn
from ktesn.pairsum._points import INSTRUCTION_SETS, PATHS

os.environ["MPLBACKEND"] = "Agg"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def give_up():
    """For a test that lacks data or a program. CI must have them, except in the wheel jobs."""
    return pytest.fail if os.environ.get("CI") and "CIBUILDWHEEL" not in os.environ else pytest.skip


@pytest.fixture(scope="session")
def data(give_up):
    """The folder of public data sets."""
    if not DATA.is_dir():
        give_up("the public data sets are not in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def inex(data):
    return ktesn.read(data / "inex2006" / "inex06.train.elastic.tree")


@pytest.fixture(scope="session")
def trec(data):
    return ktesn.read(data / "trec" / "TREC_10.coarse.klp.gz", view="grct")


@pytest.fixture(scope="session")
def symlink(tmp_path_factory):
    """`os.symlink`, where it works. Windows asks for a privilege, and Wine makes no link."""
    probe = tmp_path_factory.mktemp("links") / "probe"
    with suppress(OSError):
        probe.symlink_to(__file__)
    if not probe.is_symlink():
        pytest.skip("symbolic links cannot be made here")
    return os.symlink


@pytest.fixture(params=itertools.product(INSTRUCTION_SETS, PATHS), ids="-".join)
def every_route(request, monkeypatch):
    """Each instruction set of this machine with each way of finding near points."""
    monkeypatch.setenv("KTESN_SIMD", request.param[0])
    monkeypatch.setenv("KTESN_PATH", request.param[1])


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run `ktesn ...` in an empty folder; gives its status, output and errors."""
    from ktesn.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def browser(give_up):
    """Chromium without a window."""
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        give_up("chromium and chromium-driver are not installed")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in "headless", "no-sandbox", "disable-dev-shm-usage", "disable-background-networking":
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1400,1000")
    env = os.environ | {"LD_PRELOAD": ""}  # Chromium cannot start with a sanitizer preloaded
    service = webdriver.ChromeService(shutil.which("chromedriver"), env=env)
    with webdriver.Chrome(options, service) as driver:
        driver.implicitly_wait(30)
        yield driver
