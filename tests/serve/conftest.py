import pytest

from hiniku import Scorer


@pytest.fixture(scope="session")
def scorer():
    return Scorer.load(threads=1)
