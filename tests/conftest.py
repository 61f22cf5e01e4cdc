import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. CI must have it."""
    if not DATA.is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the public data sets are not in ../shared/data")
    return DATA
