import pytest

from benchmarks.http_serving import running_server


@pytest.fixture(scope="session")
def url():
    with running_server("--threads", "2") as server:
        yield server.url
