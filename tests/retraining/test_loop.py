"""Decisions in a spreadsheet become a better model, which passes the gate."""

import csv
import json
import random

import numpy as np
import pytest

from hiniku import HinikuError, Passage, Scorer
from hiniku_training import train
from hiniku_training.examples import Example, read_examples
from hiniku_training.judges import load_judge
from hiniku_training.splits import hold_out
from hiniku_training.teaching import teach, teacher_scores, write_scores
from tests.commands import CORPORA, hiniku

THINGS = ["patch", "map", "server", "update", "event", "queue", "menu", "boss", "skin", "quest"]
TIMES = ["today", "tonight", "again", "this week", "on Monday", "at last", "for now", "as usual"]


def decisions():
    """In this community, calling a thing purple is the running joke."""
    return [
        (f"The {thing} is {colour} {time}", colour == "purple")
        for thing in THINGS
        for time in TIMES
        for colour in ("purple", "green")
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    with (folder / "decisions.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [(text, "Yes" if label else "No") for text, label in decisions()]
        csv.writer(file, delimiter=";").writerows([("Text", "Label"), *rows])
    trained = hiniku("train", folder / "decisions.csv", "--out", folder / "run")
    assert "hiniku export" in trained.stdout, trained.stderr
    exported = hiniku("export", folder / "run", "--out", folder / "bundle")
    assert exported.returncode == 0, exported.stderr
    return folder


def test_the_new_model_learns_the_community_and_passes_the_gate(folder, scorer):
    models = ("--model", folder / "bundle", "--against", "default")
    finished = hiniku("evaluate", folder / "decisions.csv", *models, "--out", folder / "gate")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    run, bundle, gate = (
        json.loads((folder / name / "metrics.json").read_text())
        for name in ("run", "bundle", "gate")
    )
    assert gate["new"]["auc"]["value"] > 0.95
    assert gate["rows"]["measured"] == run["rows"]["test"]
    assert gate["rows"]["trained_on"] == run["rows"]["train"] + run["rows"]["dev"]
    assert run["parent"] == bundle["parent"] == gate["parent"] == scorer.model_id
    assert run["data_hash"] == bundle["data_hash"]


def test_it_keeps_its_other_language(folder, scorer):
    passages = [example.passage for example in read_examples(CORPORA / "ja.dev.jsonl")]
    old, new = (load_judge(model)(passages).scores for model in ("default", folder / "bundle"))
    assert np.corrcoef(old, new)[0, 1] > 0.9
    assert Scorer.load(folder / "bundle").calibration["ja"] == scorer.calibration["ja"]


def test_the_bundle_holds_none_of_the_posts(folder):
    text = decisions()[0][0].encode()
    assert not any(text[:20] in path.read_bytes() for path in (folder / "bundle").iterdir())


def test_a_student_learns_from_a_teacher_on_unlabelled_posts(folder, tmp_path):
    posts = tmp_path / "posts.jsonl"
    posts.write_text("".join(json.dumps({"text": text}) + "\n" for text, _ in decisions()))
    result = train(posts, tmp_path / "student", teacher=str(folder / "bundle"), layers=1)
    purple, green = load_judge(tmp_path / "student")(
        [Passage("The shop is purple today"), Passage("The shop is green today")]
    ).scores
    assert result.after["auc"].value > 0.9
    assert purple > 0.5 > green


def test_saved_teacher_scores_blend_into_labels(tmp_path):
    examples = [
        Example(id=name, passage=Passage(name), label=label, source="rows")
        for name, label in (("labelled", 1), ("unlabelled", None), ("unknown", 0))
    ]
    path = tmp_path / "scores.csv.gz"
    write_scores(path, {"labelled": 0.5, "unlabelled": 0.2})
    teach(examples, teacher_scores(str(path), examples), teacher_weight=0.8)
    assert [example.label for example in examples] == pytest.approx([0.6, 0.2, 0])
    with pytest.raises(HinikuError, match="no score for any id"):
        teacher_scores(str(path), examples[2:])


def threaded(count):
    return [
        Example(id=str(n), passage=Passage(f"post {n}"), label=n % 2, source="", thread=str(n // 4))
        for n in range(count)
    ]


def test_splits_keep_threads_whole_and_hold_as_the_file_grows():
    small = hold_out(threaded(400))
    grown = threaded(40_000)
    large = hold_out(random.Random(0).sample(grown, len(grown)))
    threads = [{example.thread for example in part} for part in small]
    assert sum(map(len, threads)) == 100
    assert not {example.id for example in small.train} & {example.id for example in large.test}


def test_too_few_rows_are_refused_with_their_count():
    with pytest.raises(HinikuError, match="2 sarcastic and 2 sincere"):
        hold_out(threaded(4))
