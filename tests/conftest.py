import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real photos and models, which is not part of the repository."""
    if not os.environ.get("GAROSU_DATA"):
        pytest.skip("GAROSU_DATA is not set")
    return Path(os.environ["GAROSU_DATA"])
