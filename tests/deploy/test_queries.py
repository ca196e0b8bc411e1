"""The sample feed, a real Kafka, a real worker and a real Prometheus, as Compose joins them."""

import math
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack

import httpx
import pytest
import yaml
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from tests.deploy.files import DEPLOY, alerts, dashboard_queries, read_yaml
from tests.programs import find_program
from tools.kafka.broker import HOST, Broker, free_port

PATIENCE_SECONDS = 120


def all_queries():
    """A quiet alert returns nothing, so each comparison is made to return 0 or 1 instead."""
    panels = [
        q.replace("$job", "hiniku").replace("$__rate_interval", "1m") for q in dashboard_queries()
    ]
    rules = [
        re.sub(" (>|==) ", r" \1 bool ", q).replace("unless", "and") for q in alerts().values()
    ]
    triggers = read_yaml("kubernetes/autoscaling/scaled-object.yaml")["spec"]["triggers"]
    return [*panels, *rules, triggers[0]["metadata"]["query"]]


def write_prometheus_settings(path, worker_port):
    """Ours, with the worker found on loopback, and scraped faster."""
    settings = read_yaml("prometheus/prometheus.yaml")
    settings["global"] = {"scrape_interval": "500ms", "evaluation_interval": "1s"}
    settings["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in settings["rule_files"]]
    [job] = settings["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [{"targets": [f"{HOST}:{worker_port}"]}]
    path.write_text(yaml.safe_dump(settings))


@pytest.fixture
def has_data(tmp_path):
    """Starts everything, and gives a function that tries one query."""
    prometheus = find_program("prometheus", "Debian's prometheus")
    find_program("mvn", "Java and Maven")
    with ExitStack() as stack:
        processes = []

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, **options))
            stack.callback(process.kill)
            processes.append(process)

        broker = stack.enter_context(Broker(tmp_path / "kafka")).address
        variables = read_yaml("compose.yaml")["services"]["worker"]["environment"]
        topic, worker_port = variables["HINIKU_INPUT"], free_port()
        variables |= {"HINIKU_BROKER": broker, "HINIKU_METRICS_PORT": str(worker_port)}
        admin = AdminClient({"bootstrap.servers": broker})
        admin.create_topics([NewTopic(topic, 1)])[topic].result()

        feed = [sys.executable, DEPLOY / "feed.py", broker, topic]
        subprocess.run([*feed, "--count", "13", "--rate", "1000"], check=True)
        producer = Producer({"bootstrap.servers": broker})
        producer.produce(topic, b"not a post")
        producer.flush()
        start(*feed, "--count", "5000")
        start(sys.executable, "-m", "hiniku", "stream", env=os.environ | variables)

        address = f"{HOST}:{free_port()}"
        write_prometheus_settings(tmp_path / "prometheus.yml", worker_port)
        start(
            prometheus,
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=metrics",
            f"--web.listen-address={address}",
        )
        client = stack.enter_context(httpx.Client(base_url=f"http://{address}", trust_env=False))

        def has_data(query):
            assert [process.args for process in processes if process.poll() is not None] == []
            try:
                response = client.get("/api/v1/query", params={"query": query})
            except httpx.TransportError:
                return False
            if response.status_code == 503:  # still starting
                return False
            assert response.status_code == 200, response.text
            return any(
                math.isfinite(float(r["value"][1])) for r in response.json()["data"]["result"]
            )

        yield has_data


def test_every_dashboard_alert_and_scaling_query_returns_data(has_data):
    empty = [*all_queries(), "hiniku_ready == 1"]
    deadline = time.monotonic() + PATIENCE_SECONDS
    while empty and time.monotonic() < deadline:
        time.sleep(1)
        empty = [query for query in empty if not has_data(query)]
    assert empty == []
    assert not has_data("sum(hiniku_no_such_metric) > bool 0")
