"""What can be checked of deploy/ without a Docker engine or a cluster."""

import json
import re
import shutil
import subprocess
import tomllib
from importlib import import_module
from pathlib import Path

import kubernetes_validate
import pytest
import typer
import yaml

from hiniku.cli import COMMANDS
from tests.deploy.files import DEPLOY, ROOT, alerts
from tests.programs import find_program

KUBERNETES_VERSION = "1.32"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def resources(tmp_path_factory):
    """The Kubernetes manifests, with every optional component switched on."""
    folder = shutil.copytree(DEPLOY / "kubernetes", tmp_path_factory.mktemp("deploy") / "all")
    settings = folder / "kustomization.yaml"
    settings.write_text(settings.read_text().replace("# - ", "  - "))
    rendered = output_of(find_program("kubectl", "kubernetes-client"), "kustomize", folder)
    return {resource["kind"]: resource for resource in yaml.safe_load_all(rendered)}


def test_promtool_accepts_the_settings_and_each_alert_fires_only_when_it_should():
    promtool = find_program("promtool", "Debian's prometheus")
    cases = Path(__file__).with_name("alert_cases.yaml")
    output_of(promtool, "check", "config", DEPLOY / "prometheus/prometheus.yaml")
    output_of(promtool, "test", "rules", cases)
    for place in (cases, ROOT / "docs/alerts.md"):
        assert set(re.findall(r"Hiniku[A-Z]\w+", place.read_text())) == alerts().keys()


def test_compose_is_valid_mounts_real_files_and_stays_on_loopback():
    compose = find_program("docker-compose", "Docker Compose 2 or later")
    stack = output_of(compose, "-f", DEPLOY / "compose.yaml", "config", "--format", "json")
    services = json.loads(stack)["services"].values()
    assert {port["host_ip"] for s in services for port in s.get("ports", ())} == {"127.0.0.1"}
    mounts = [v["source"] for s in services for v in s.get("volumes", ()) if v["type"] == "bind"]
    builds = [
        Path(s["build"]["context"], s["build"]["dockerfile"]) for s in services if "build" in s
    ]
    assert mounts and builds and all(Path(path).exists() for path in mounts + builds)


def test_kubernetes_manifests_fit_the_api_schemas(resources):
    assert {"StatefulSet", "CronJob", "ScaledObject"} <= resources.keys()
    for kind, resource in resources.items():
        if kind != "ScaledObject":  # KEDA's own kind
            kubernetes_validate.validate(resource, KUBERNETES_VERSION, strict=True)


def test_the_worker_gets_its_settings_volumes_and_port(resources):
    spec = resources["StatefulSet"]["spec"]
    pod = spec["template"]["spec"]
    [worker] = pod["containers"]
    assert (
        worker["envFrom"][0]["configMapRef"]["name"] == resources["ConfigMap"]["metadata"]["name"]
    )
    volumes = [*pod["volumes"], *(claim["metadata"] for claim in spec["volumeClaimTemplates"])]
    assert {v["name"] for v in volumes} == {mount["name"] for mount in worker["volumeMounts"]}
    assert f"HINIKU_METRICS_PORT={worker['ports'][0]['containerPort']} " in DOCKERFILE


def test_every_variable_that_the_files_set_is_a_real_option():
    application = typer.Typer()
    for name in ("stream", "serve"):
        application.command(name)(getattr(import_module(COMMANDS[name]), name))
    commands = typer.main.get_command(application).commands.values()
    known = {option.envvar for command in commands for option in command.params}
    texts = [DOCKERFILE, *(path.read_text() for path in DEPLOY.rglob("*.yaml"))]
    used = {name for text in texts for name in re.findall(r"HINIKU_[A-Z_]+", text)}
    assert used and used - known == set()


def test_the_image_is_built_from_all_that_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"],
        *project["project"]["license-files"],
        project["project"]["readme"],
        *re.findall(r"^COPY (deploy/\S+)", DOCKERFILE, re.MULTILINE),
    }
    sent = re.findall(r"^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert needed <= set(sent)
    assert all((ROOT / name).exists() for name in sent)
