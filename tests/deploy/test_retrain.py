"""deploy/retrain.sh: one real run, then each way in which it must not publish."""

import json
import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from hiniku import Scorer
from tests.deploy.files import DEPLOY


def retrain(decisions, models, *options, programs=Path(sys.executable).parent):
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    command = [DEPLOY / "retrain.sh", decisions, models, *options]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_model_that_passes_is_published_with_its_gate_figures(tmp_path):
    things = [
        "bus",
        "printer",
        "lift",
        "server",
        "boiler",
        "ferry",
        "app",
        "router",
        "oven",
        "tram",
    ]
    rows = [
        row
        for thing, day in product(things, ["Monday", "Tuesday", "Friday", "Sunday", "payday"])
        for row in (
            f"Oh great the {thing} broke on {day}. Just what I needed!,1\n",
            f"The {thing} will be checked at nine on {day}.,0\n",
        )
    ]
    decisions, models = tmp_path / "last week.csv", tmp_path / "our models"
    decisions.write_text("".join(["body,label\n", *rows]))
    done = retrain(decisions, models, "--field", "text=body")
    assert done.returncode == 0, done.stdout + done.stderr
    version = (models / "current").readlink()
    gate = json.loads((models / "gates" / version / "metrics.json").read_text())
    assert Scorer.load(models / "current").model_id in json.dumps(gate)
    assert {path.name for path in models.iterdir()} == {"current", "gates", str(version)}


@pytest.mark.parametrize(
    ("step", "its_code", "our_code"),
    [
        ("evaluate", 1, 1),
        ("evaluate", 2, 2),
        ("evaluate", 137, 2),
        ("train", 1, 2),
        ("export", 2, 2),
    ],
)
def test_a_worse_model_or_a_failed_step_publishes_nothing(tmp_path, step, its_code, our_code):
    models = tmp_path / "models"
    (models / "old").mkdir(parents=True)
    (models / "current").symlink_to("old")
    failing = tmp_path / "hiniku"
    failing.write_text(f'#!/bin/sh\necho "$@"\n[ "$1" != {step} ] || exit {its_code}\n')
    failing.chmod(0o755)
    done = retrain("decisions.csv", models, programs=tmp_path)
    assert done.returncode == our_code
    assert f"--base {models / 'old'} " in done.stdout
    assert done.stdout.splitlines()[-1].startswith(step)
    assert (models / "current").readlink() == Path("old")
