from itertools import product

import numpy as np
import pytest

from hiniku import Scorer
from hiniku.review_budget import find_cut
from tests.commands import assert_refused

OPENINGS = ["Oh great,", "Sadly", "I love how", "Wow,", "Today", "Of course", "Yes!", "No way:"]
SUBJECTS = ["the train", "my boss", "this update", "the weather", "lunch"]
ENDINGS = ["is late again.", "was fine", "broke!", "is perfect...", "never fails"]
TEXTS = [*map(" ".join, product(OPENINGS, SUBJECTS, ENDINGS)), "さすがですね"]
POSTS = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]


def test_the_written_model_flags_the_share(command, saved, tmp_path, scorer):
    path, out = saved("a.jsonl", POSTS), tmp_path / "budget"
    finished = command("calibrate", path, "--flag-rate", 0.1, "--out", out, "--base-rate", 0.1)
    (summary,) = finished.records
    english = summary["languages"]["en"]
    assert (finished.returncode, english["posts"], english["flagged"]) == (0, 200, 20)
    assert summary["languages"]["ja"]["threshold"] is None
    assert "ja has 1 posts and needs 100" in finished.stderr

    tuned = Scorer.load(out, threads=1)
    assert tuned.model_id == summary["model"] != scorer.model_id
    assert tuned.thresholds["ja"] == scorer.thresholds["ja"]
    by_option = Scorer.load(threshold=english["threshold"], base_rate=0.1, threads=1)
    for model in (tuned, by_option):
        assert sum(result.sarcastic for result in model.score_many(POSTS[:200])) == 20
    assert_refused(command("calibrate", path, "--flag-rate", 0.1, "--out", out), "--overwrite")


def test_too_few_posts_give_no_threshold(command, saved, tmp_path):
    path, out = saved("a.jsonl", POSTS[:5]), tmp_path / "budget"
    finished = command("calibrate", path, "--flag-rate", 0.001, "--out", out)
    assert finished.returncode == 2
    assert "takes 10,000 in a language, and there are 5 in en" in finished.stderr
    assert not out.exists()


@pytest.mark.parametrize("rate", [0, 1, 5, "nan"])
def test_the_rate_is_a_share(command, rate):
    assert_refused(command("calibrate", "a.jsonl", "--flag-rate", rate), "0.001 for 0.1%")


def test_ties_never_go_over_the_budget():
    cut = find_cut([9.0] * 4 + [5.0] * 30 + [0.0] * 66, 0.1)
    assert (cut.flagged, cut.logit) == (4, 7.0)
    assert find_cut([1.0] * 100, 0.1).flagged == 0


def test_the_interval_holds_for_new_posts():
    samples = np.random.default_rng(0).random((400, 2000))
    cuts = [find_cut(sample, 0.01) for sample in samples]
    held = [cut.expected[0] <= 1 - cut.logit <= cut.expected[1] for cut in cuts]
    assert 0.92 <= np.mean(held) <= 0.98
