import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and right answers that lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("SLOPES_FULL_TESTS") else pytest.skip
        stop("the public data is not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def london(shared):
    return shared / "london" / "London.csv"
