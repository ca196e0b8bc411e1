import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from hiniku import Passage
from hiniku.calibration import Calibration
from hiniku_training.baseline import depth_and_length
from hiniku_training.calibrating import calibrate
from hiniku_training.logistic import fit_balanced, probabilities
from hiniku_training.measures import auc, estimate, measure


def sample(seed, rows=400, share=0.3, gap=1.5):
    rng = np.random.default_rng(seed)
    labels = rng.random(rows) < share
    return labels, rng.normal(size=rows) + gap * (labels - 0.5)


@pytest.mark.parametrize("seed", range(5))
def test_measures_equal_scikit_learns_with_ties(seed):
    labels, logits = sample(seed)
    scores = probabilities(logits).round(1 + seed % 2)
    verdicts = scores >= 0.5
    alarms, hits, _ = metrics.roc_curve(labels, scores, drop_intermediate=False)
    expected = {
        "auc": metrics.roc_auc_score(labels, scores),
        "accuracy": metrics.accuracy_score(labels, verdicts),
        "precision": metrics.precision_score(labels, verdicts),
        "recall": metrics.recall_score(labels, verdicts),
        "f1": metrics.f1_score(labels, verdicts),
        "macro_f1": metrics.f1_score(labels, verdicts, average="macro"),
        "recall_at_5": hits[alarms <= 0.05].max(),
    }
    measured = measure(labels, scores)
    assert {name: measured[name] for name in expected} == pytest.approx(expected)


def test_calibration_error_weights_the_classes_alike():
    labels = np.array([True] + [False] * 9)
    assert measure(labels, np.full(10, 0.5))["calibration_error"] == pytest.approx(0)
    assert measure(labels, np.full(10, 0.8))["calibration_error"] == pytest.approx(0.3)


def test_the_interval_is_as_wide_as_repeated_sampling():
    spread = np.std([auc(*sample(seed)) for seed in range(200)])
    labels, logits = sample(0)
    interval = estimate(labels, probabilities(logits))["auc"]
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * spread, rel=0.25)


def test_pairing_shows_a_gain_that_separate_intervals_hide():
    labels, logits = sample(0)
    old, new = probabilities(logits), probabilities(logits + 0.1 * labels)
    assert estimate(labels, new)["auc"].low < estimate(labels, old)["auc"].value
    assert estimate(labels, new, minus=old)["auc"].low > 0


def test_the_logistic_fit_equals_scikit_learns():
    labels, logits = sample(1)
    features = np.column_stack([logits, np.ones(len(labels))])
    peer = LogisticRegression(C=0.5, class_weight="balanced", fit_intercept=False, tol=1e-9)
    expected = peer.fit(features, labels).coef_[0]
    assert fit_balanced(features, labels, np.zeros(2), 2) == pytest.approx(expected, abs=1e-4)


def test_the_baseline_finds_a_depth_leak_and_nothing_else():
    labels, _ = sample(2)
    leaky = [Passage("same", ["up"] * int(label)) for label in labels]
    fair = [Passage("x" * (1 + row % 9), ["up"] * (row % 3)) for row in range(len(labels))]
    assert auc(labels, depth_and_length(leaky, labels)) == 1
    assert auc(labels, depth_and_length(fair, labels)) < 0.58


def test_each_language_is_calibrated_for_a_balanced_feed():
    labels, logits = sample(3, rows=20_000, share=0.2)
    japanese = np.arange(len(labels)) % 2 == 1
    skewed = np.where(japanese, logits * 5 + 2, logits)
    fitted = calibrate(skewed, labels, ["ja" if row else "en" for row in japanese], {})
    assert set(fitted) == {"en", "ja"}
    for language, rows in (("ja", japanese), ("en", ~japanese)):
        calibration, truth = fitted[language], labels[rows]
        scores = np.array([calibration.score(logit) for logit in skewed[rows]])
        assert measure(truth, scores)["calibration_error"] < 0.02
        assert np.mean(scores[~truth] >= calibration.high_precision) == pytest.approx(0.05, 0.02)
        assert np.mean(scores[truth] >= calibration.high_recall) == pytest.approx(0.9, 0.02)


def test_a_language_without_dev_rows_keeps_its_parents_calibration():
    labels, logits = sample(4)
    parents = {"en": Calibration(1, 0, 0.8, 0.3), "ja": Calibration(0.5, 0.2, 0.9, 0.4)}
    fitted = calibrate(logits, labels, ["en"] * len(labels), parents)
    assert fitted["ja"] == parents["ja"]
    assert fitted["en"] != parents["en"]
