"""What a user installs works in an empty environment, outside the checkout and without torch."""

import json
import os
import subprocess
import sys

import pytest

from tests.commands import ROOT


def run(*command, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    finished = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The `bin` folder of a new environment with only the wheel and what it asks for."""
    folder = tmp_path_factory.mktemp("install")
    pip = (sys.executable, "-m", "pip", "--quiet")
    run(*pip, "wheel", "--no-deps", ROOT, folder=folder)
    run(sys.executable, "-m", "venv", "--without-pip", "env", folder=folder)
    (wheel,) = folder.glob("hiniku-*.whl")
    run(
        *pip, "--python", folder / "env/bin/python", "install", "--no-compile", wheel, folder=folder
    )
    return folder / "env/bin"


def test_the_wheel_runs_the_demo_without_torch(programs, tmp_path, scorer):
    find_torch = "import importlib.util as u; print(u.find_spec('torch'))"
    assert run(programs / "python", "-c", find_torch, folder=tmp_path) == "None\n"
    printed = run(programs / "hiniku", "demo", folder=tmp_path)
    records = [json.loads(line) for line in printed.splitlines()]
    assert sum(record["score"] is not None for record in records) > 50
    assert {record["model"] for record in records} == {scorer.model_id}
    assert list(tmp_path.iterdir()) == []


def test_the_wheel_exports_the_default_model(programs, tmp_path):
    run(
        programs / "hiniku", "export", "default", "--out", "edge", "--single-graph", folder=tmp_path
    )
    assert (tmp_path / "edge/single.onnx").is_file()
    assert (tmp_path / "edge/MODEL_CARD.md").is_file()
