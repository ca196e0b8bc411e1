"""Runs refuse early, repeat exactly, survive a kill and spread over processes."""

import json
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file, save_file

from hiniku import HinikuError
from hiniku_training import mix, train
from hiniku_training.examples import read_examples
from tests.commands import assert_refused, hiniku
from tests.methods.toys import QUICK, untrained
from tests.tiny import tiny_base, toy_rows, write_rows


def arguments(options):
    return [part for name, value in options.items() for part in ("--set", f"{name}={value}")]


@pytest.fixture(scope="module")
def bad_bases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    hollow = tiny_base(folder / "hollow")
    weights = load_file(f"{hollow}/model.safetensors")
    save_file({k: w for k, w in weights.items() if ".1." not in k}, f"{hollow}/model.safetensors")
    return {
        "missing": str(folder / "missing"),
        "headless": tiny_base(folder / "headless", head=None),
        "foreign": tiny_base(folder / "foreign", "roberta"),
        "hollow": hollow,
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"base": "missing"}, "cannot load the base"),
        ({"base": "hollow"}, "lacks some of its encoder's weights"),
        ({"base": "headless", "augment": "vda"}, "no language-model head"),
        ({"language_model": "foreign", "augment": "vda"}, "of the base's pieces"),
        ({"language_model": "missing", "augment": "vda"}, "cannot load the language model"),
        ({"augment": "attention", "attention_layers": "1-3"}, "the encoder has 2"),
        ({"augment": "attention", "attention_layers": "middle"}, "such as 1-2"),
        ({"augment": "random", "architecture": "cnn"}, "cnn has none"),
        ({"augment": "generated"}, "give --generated"),
        ({"generated": "missing"}, "add --augment generated"),
        ({"attention_layers": "1"}, "choose a method with --augment"),
        ({"author_vectors": True}, "no author or community"),
        ({"vocabulary_size": 50}, "only Unigram"),
        ({"architecture": "lstm"}, "architecture"),
    ],
)
def test_refusals_come_before_the_teacher_labels(
    base, bad_bases, toy_file, tmp_path, monkeypatch, options, cause
):
    monkeypatch.setattr(mix, "teacher_scores", lambda *_: pytest.fail("the teacher was asked"))
    options = {"base": base} | {name: bad_bases.get(v, v) for name, v in options.items()}
    with pytest.raises(HinikuError, match=cause):
        train(toy_file("text"), tmp_path / "run", teacher="default", **options)
    assert not (tmp_path / "run").exists()


def test_a_single_class_is_refused(base, tmp_path):
    data = write_rows(tmp_path / "one.jsonl", toy_rows("text")[::2])
    with pytest.raises(HinikuError, match="every labelled row is sincere"):
        train(data, tmp_path / "run", base=base)


def test_a_missing_extra_is_refused(toy_file, tmp_path):
    finished = hiniku("train", toy_file("text"), "--out", tmp_path / "run", without="accelerate")
    assert_refused(finished, "accelerate", ".[train]")


def test_another_runs_folder_is_left_alone(trained, base, toy_file):
    folder, training = trained("bert", "text")
    options = QUICK | {"base": base, "architecture": "bert"}
    assert train(toy_file("text"), folder, **options) == training
    for data, changes in ((toy_file("text"), {"seed": 1}), (toy_file("chain"), {})):
        with pytest.raises(HinikuError, match="other data or settings"):
            train(data, folder, **options | changes)


def test_the_held_out_rows_are_written_for_evaluate(trained, toy_file):
    folder, training = trained("bert", "text")
    rows = {e.id: (e.passage, e.label) for e in read_examples(folder.parent / toy_file("text"))}
    held_out = read_examples(folder / "test.jsonl")
    assert len(held_out) == training.rows["test"] > 0
    assert all(rows[e.id] == (e.passage, e.label) for e in held_out)


def test_a_killed_run_resumes_to_the_model_that_its_seed_gives(base, toy_file, tmp_path, capsys):
    """In another process, too: nothing may hang on Python's hash seed."""
    options = QUICK | {"base": base, "architecture": "sbert", "author_vectors": True}
    options |= {"muon_rate": 3e-3}  # so that both optimisers' states must come back
    options |= {"augment": "attention", "dropout": 0.1, "epochs": 3, "evaluations": 4}
    data, out = toy_file("author"), tmp_path / "killed"
    command = [sys.executable, "-m", "hiniku", "train", data, "--out", out, *arguments(options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not list(out.glob("steps/checkpoint-*/trainer_state.json")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        process.kill()
        said = process.stderr.read().splitlines()
    assert not (out / "metrics.json").exists()
    assert [line for line in said if not line.startswith("step ")] == []

    resumed = train(data, out, **options)
    steps_after_the_kill = capsys.readouterr().err.count("step ")
    assert 0 < steps_after_the_kill < 5
    assert not (out / "steps").exists()
    assert resumed.model == train(data, tmp_path / "whole", **options).model


def test_another_seed_gives_another_model(trained):
    assert trained("bert", "text")[1].model != trained("bert", "text", seed=1)[1].model


def test_torchrun_shares_a_run_between_two_processes(base, toy_file, tmp_path):
    options = QUICK | {"base": base, "architecture": "bert", "augment": "attention", "epochs": 6}
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    local = ["--standalone", "--local-addr=127.0.0.1", "-m", "hiniku"]
    command = [*launcher, *local, "train", toy_file("text"), "--out", tmp_path, *arguments(options)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.count("Next: hiniku export") == 1
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["after"]["auc"]["value"] > 0.95
    steps = -(-metrics["rows"]["train"] * 6 // 32)
    assert f"step {steps} of {steps}:" in finished.stderr


def test_a_base_share_moves_the_weights_back_towards_the_base(trained):
    parent = trained("flow", "text")[0]
    start, whole, averaged = (
        load_file(folder / "model.safetensors")
        for folder in (
            parent,
            trained("flow", "chain", base=str(parent))[0],
            trained("flow", "chain", base=str(parent), base_share=0.25)[0],
        )
    )
    assert not torch.equal(start["post.weight"], whole["post.weight"])
    for name, weight in averaged.items():
        torch.testing.assert_close(weight, 0.25 * start[name] + 0.75 * whole[name])


def test_muon_trains_the_encoders_linear_layers_and_adamw_the_rest(trained, base):
    options = {"learning_rate": 1e-12, "muon_rate": 3e-3}
    folder, training = trained("flow", "text", **options)
    assert training.after["auc"].value > 0.95
    before = untrained(base=base).model.state_dict()
    after = load_file(folder / "model.safetensors")
    moved = {name for name in after if not torch.allclose(before[name], after[name], atol=1e-6)}
    in_encoder = {name for name in moved if name.startswith("encoder.")}
    assert in_encoder == {n for n in after if ".layer." in n and after[n].dim() == 2}
    assert "post.weight" in moved


def test_a_run_can_start_from_the_mean_of_several(trained, base):
    runs = [str(trained("flow", "text", **o)[0]) for o in ({}, {"seed": 1}, {"ngram_weight": 0})]
    weights = [load_file(f"{run}/model.safetensors") for run in runs]
    for name, mean in untrained(base=runs[0], average_with=runs[1:]).model.state_dict().items():
        torch.testing.assert_close(mean, sum(each[name] for each in weights) / 3)
    for other, cause in ((str(trained("bert", "text")[0]), "other layers"), (base, "no Hiniku")):
        with pytest.raises(HinikuError, match=cause):
            untrained(base=runs[0], average_with=[other])
