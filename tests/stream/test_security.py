"""TLS, SASL and ACLs against the real broker."""

from contextlib import ExitStack

import pytest
from confluent_kafka import admin

from tests.stream.secured import PASSWORD
from tools.kafka.deployment import Deployment, wait_for

POST = {"id": "a", "text": "Great, just great."}
LOGIN = "--sasl-username worker --sasl-mechanism"
WAYS_IN = {
    "TLS": ("TLS", "--tls-ca {0}/ca.pem"),
    "mutual TLS": (
        "MUTUAL",
        "--tls-ca {0}/ca.pem --tls-cert {0}/client.pem --tls-key {0}/client.key",
    ),
    "PLAIN": ("SASL", f"--tls-ca {{0}}/ca.pem {LOGIN} PLAIN"),
    "SCRAM-SHA-256": ("SASL", f"--tls-ca {{0}}/ca.pem {LOGIN} scram-sha-256"),
    "SCRAM-SHA-512": ("SASL", f"--tls-ca {{0}}/ca.pem {LOGIN} SCRAM-SHA-512"),
    "OAUTHBEARER": (
        "SASL",
        "--tls-ca {0}/ca.pem --sasl-mechanism OAUTHBEARER "
        "--sasl-token-callback tests.stream.secured:token",
    ),
    "PLAIN without TLS": ("BARE", f"--no-tls {LOGIN} PLAIN"),
}
REFUSED = {
    "an unknown CA": ("TLS", "--tls", PASSWORD, "certificate verify failed"),
    "no client certificate": ("MUTUAL", "--tls-ca {0}/ca.pem", PASSWORD, "cannot reach Kafka"),
    "a wrong password": (
        "SASL",
        WAYS_IN["PLAIN"][1],
        "wrong-secret",
        "Invalid username or password",
    ),
    "SASL on a port without TLS": ("BARE", f"{LOGIN} PLAIN", PASSWORD, "over SASL_SSL"),
}


@pytest.fixture(scope="module")
def attempts(broker, certificates, tmp_path_factory):
    """All the workers at once, since each mostly waits."""
    client = admin.AdminClient({"bootstrap.servers": broker.address, "log_level": 0})
    for mechanism in admin.ScramMechanism.SCRAM_SHA_256, admin.ScramMechanism.SCRAM_SHA_512:
        login = admin.ScramCredentialInfo(mechanism, 4096)
        change = admin.UserScramCredentialUpsertion("worker", login, PASSWORD.encode())
        client.alter_user_scram_credentials([change])["worker"].result()
    cases = {name: (*way, PASSWORD) for name, way in WAYS_IN.items()} | REFUSED
    with ExitStack() as stack:
        started = {}
        for name, (listener, options, password, *_) in cases.items():
            folder = tmp_path_factory.mktemp("secured")
            (folder / "password").write_text(password + "\n")
            started[name] = stack.enter_context(Deployment(broker.address, folder, partitions=1))
            started[name].send([POST])
            started[name].start_worker(
                *options.format(certificates).split(),
                HINIKU_BROKER=broker.addresses[listener],
                HINIKU_PARTITIONS="1",
                HINIKU_SASL_PASSWORD_FILE=str(folder / "password"),
            )
        yield started


@pytest.mark.parametrize("name", WAYS_IN)
def test_a_secured_worker_scores(attempts, name):
    attempts[name].settle()
    (worker,) = attempts[name].workers
    assert [score["id"] for score in attempts[name].scores()] == ["a"]
    assert PASSWORD not in worker.page("/metrics")[1] + worker.log


@pytest.mark.parametrize("name", REFUSED)
def test_a_refused_connection_is_one_line_without_the_secret(attempts, name):
    (worker,) = attempts[name].workers
    assert worker.process.wait(120) == 2
    (line,) = worker.log.splitlines()
    assert REFUSED[name][3] in line
    assert REFUSED[name][2] not in line


def test_the_printed_topics_and_permissions_are_enough_for_a_user_who_may_create_nothing(
    broker, deployment
):
    def start():
        return deployment.start_worker(
            *(
                "--no-tls",
                "--sasl-mechanism",
                "PLAIN",
                "--sasl-username",
                "limited",
                "--expiry",
                "4s",
            ),
            HINIKU_BROKER=broker.addresses["BARE"],
            HINIKU_SASL_PASSWORD=PASSWORD,
        )

    def allow(kind, name, operation):
        rule = kind, name, "LITERAL", "User:limited", "*", operation, "ALLOW"
        for created in deployment.admin.create_acls([admin.AclBinding(*rule)]).values():
            created.result()

    def refused_with(message):
        worker = start()
        assert worker.process.wait(120) == 2
        assert message in worker.log.splitlines()[-1]
        return worker.log.splitlines()

    deployment.send([POST, {"id": "b", "parent_id": "gone", "text": "Sure."}])
    allow("topic", deployment.input, "Read")
    rules, configs = [], {}
    for line in refused_with("cannot create the topic"):
        word, *rest = line.replace(",", " " if "allow:" in line else ",").split()
        if word in ("group", "topic"):
            resource = word, rest[0]
            if word == "topic" and rest[0] != deployment.input:
                configs[rest[0]] = {}
        elif word == "allow:":
            rules += [(*resource, operation) for operation in rest]
        elif word == "config:":
            configs[resource[1]] = dict(setting.split("=") for setting in rest)
    for topic, config in configs.items():
        deployment.create_topic(topic, 2, **config)
    for rule in rules[1:]:
        allow(*rule)
    allow("group", deployment.group, "Describe")  # so that only joining fails
    refused_with("GroupAuthorizationFailed")
    allow(*rules[0])
    worker = start()
    deployment.settle()
    assert len(deployment.scores()) == 2
    wait_for(lambda: not deployment.messages(f"{deployment.group}-waiting"), "the waiters to go")
    assert "WARNING" not in worker.log
