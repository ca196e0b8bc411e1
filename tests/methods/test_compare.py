import json
from itertools import product

import numpy as np
import pytest

from hiniku.cli import run
from hiniku_training.augmentation.picking import parse_layers
from hiniku_training.comparison.design import Sample, Task, read_design, read_task
from hiniku_training.comparison.summary import auc_gain
from hiniku_training.measures import auc, estimate
from tests.commands import ROOT
from tests.methods.toys import settings_of
from tests.tiny import toy_rows, write_rows

RECIPE = """
title = "Toys <b>"
seeds = [0, 1]
[settings]
base = "{base}"
architecture = "bert"
epochs = 2
learning_rate = 3e-3
[methods]
plain = {{ epochs = 0.1 }}
guided = {{ augment = "attention" }}
[[tasks]]
name = "Cues"
train = {{ path = "{{data}}/train.jsonl", sarcastic = 60, sincere = 60 }}
test = "{{data}}/test.jsonl"
"""


@pytest.fixture
def folder(tmp_path, base):
    for seed, split in enumerate(("train", "test")):
        rows = toy_rows("text", 160, seed)
        for number, row in enumerate(rows):
            row |= {"text": f"{row['text']} <i>", "chain": row["chain"] * (number % 4 < 2)}
        write_rows(tmp_path / f"{split}.jsonl", rows)
    (tmp_path / "recipe.toml").write_text(RECIPE.format(base=base))
    return tmp_path


def compare(folder):
    places = ["--out", str(folder / "out"), "--data-dir", str(folder)]
    return run(["compare", str(folder / "recipe.toml"), *places])


def test_it_prints_reports_and_runs_only_what_is_missing(folder, capsys):
    assert compare(folder) == 0
    first = capsys.readouterr()
    assert first.err.count("\n") == first.err.count(" of 4: Cues") == 4
    assert "±" in first.out
    tables = json.loads((folder / "out" / "metrics.json").read_text())["tables"]
    assert [table["name"] for table in tables] == ["Cues", "Cues, with a chain", "Cues, no chain"]
    plain, guided, baseline = tables[0]["methods"]
    gain = guided["figures"]["auc"]["mean"] - plain["figures"]["auc"]["mean"]
    assert guided["auc_gain"]["value"] == pytest.approx(gain)
    assert gain > 0.1
    assert baseline["name"] == "Depth and length only"

    page = (folder / "out" / "report.html").read_text()
    assert "<mark>" in page
    assert "<td>right</td>" in page
    assert "&lt;i&gt;" in page
    assert "<i>" not in page
    assert "<b>" not in page

    max((folder / "out" / "trials").iterdir(), key=lambda path: path.stat().st_size).unlink()
    assert compare(folder) == 0
    second = capsys.readouterr()
    assert second.err.count("\n") == 1
    assert second.out == first.out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"attention" }', '"attention", attention_layers = 7 }', "the encoder has 2"),
        ('"attention" }', '"attention", against = "nothing" }', "against 'nothing'"),
        ('"attention" }', '"attention", seed = 3 }', "cannot set seed"),
        ('"attention" }', '"attention", layer = 3 }', "unknown field `layer`"),
        ("sarcastic = 60", "sarcastic = 600", "needs 600"),
        ("[[tasks]]", "[[task]]", "no comparison's recipe"),
    ],
)
def test_a_wrong_recipe_is_refused_before_any_run(folder, capsys, old, new, cause):
    recipe = folder / "recipe.toml"
    recipe.write_text(recipe.read_text().replace(old, new))
    assert compare(folder) == 2
    assert cause in capsys.readouterr().err
    assert not (folder / "out").exists()


@pytest.mark.parametrize("same_file_for_test", [True, False])
def test_no_test_text_is_trained_on(folder, same_file_for_test):
    path = str(folder / "train.jsonl")
    task = Task("", path, Sample(path, sarcastic=9, sincere=27) if same_file_for_test else None)
    mix = read_task(task, settings_of())
    assert not {e.passage.text for e in mix.train} & {e.passage.text for e in mix.test}
    assert len(mix.train) + len(mix.dev) + len(mix.test) == 160


def test_a_gains_interval_agrees_with_the_bootstrap_and_widens_with_the_seeds():
    rng = np.random.default_rng(0)
    labels = rng.random(600) < 0.3
    better, worse, other = ((labels * gap + rng.normal(size=600)).round(1) for gap in (1.5, 1, 0.8))
    gain = auc_gain(labels, better[None], worse[None])
    bootstrap = estimate(labels, better, minus=worse)["auc"]
    assert gain.value == pytest.approx(auc(labels, better) - auc(labels, worse))
    assert (gain.low, gain.high) == pytest.approx((bootstrap.low, bootstrap.high), abs=0.01)
    unsteady = auc_gain(labels, np.stack([better, other]), np.stack([worse, worse]))
    assert unsteady.high - unsteady.low > 2 * (gain.high - gain.low)


def test_the_published_recipes_are_valid(tmp_path):
    recipes = (ROOT / "training" / "recipes").glob("compare-*.toml")
    designs = {recipe.stem: read_design(recipe, tmp_path, tmp_path) for recipe in recipes}
    layer_sets = set()
    for name, design in designs.items():
        methods = [method for task in design.tasks for method in design.methods_of(task, {})]
        for method, seed in product(methods, design.seeds):
            settings = method.settings(seed)
            if name == "compare-tohoku" and settings.augment == "attention":
                layer_sets.add(tuple(parse_layers(settings.attention_layers, 12)))
    assert len(layer_sets) == 17
