import shutil

import pytest
from hypothesis import settings

from hiniku import Scorer
from hiniku.bundle import DEFAULT_BUNDLE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def scorer():
    return Scorer.load()


@pytest.fixture
def bundle_copy(tmp_path):
    return shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")
