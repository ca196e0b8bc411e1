import pytest

from benchmarks.http_serving import running_server
from hiniku import Scorer


@pytest.fixture(scope="session")
def scorer():
    return Scorer.load(threads=1)


@pytest.fixture(scope="session")
def url():
    with running_server("--threads", "2") as server:
        yield server.url
