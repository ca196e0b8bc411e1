import pytest

from benchmarks.chaos import PROMPT_CLEANING
from tests.programs import find_program
from tests.stream.secured import LISTENERS, make_certificates, security_config
from tests.stream.slow_link import SlowLink
from tools.kafka.broker import REQUIREMENTS, Broker
from tools.kafka.deployment import Deployment


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def slow_link():
    with SlowLink(round_trip=0.02) as link:
        yield link


@pytest.fixture(scope="session")
def broker(tmp_path_factory, certificates, slow_link):
    """One Apache Kafka for the run, with a port for each kind of security and a slow one."""
    for program in "java", "mvn":
        find_program(program, REQUIREMENTS)
    broker = Broker(
        tmp_path_factory.mktemp("kafka"),
        listeners=LISTENERS | {"SLOW": "PLAINTEXT"},
        config=PROMPT_CLEANING | security_config(certificates),
        proxies={"SLOW": slow_link.address},
    )
    slow_link.target = broker.addresses["SLOW"]
    with broker:
        yield broker


@pytest.fixture
def deployment(broker, tmp_path):
    with Deployment(broker.address, tmp_path) as deployment:
        yield deployment
    for worker in deployment.workers:
        print(worker.log)  # noqa: T201 (pytest shows it if the test failed)
