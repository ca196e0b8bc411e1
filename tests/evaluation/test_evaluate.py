import json
import shutil
from html.parser import HTMLParser

import msgspec
import pytest
from sklearn.metrics import roc_auc_score

from hiniku import HinikuError, Passage
from hiniku.bundle import DEFAULT_BUNDLE, Bundle
from hiniku.bundle_writing import seal
from hiniku_training import evaluate, gate
from hiniku_training.origin import Origin, fingerprint
from tests.commands import CORPORA, assert_refused, hiniku

ROWS = [
    json.loads(line)
    for name in ("en.dev.jsonl", "ja.dev.jsonl")
    for line in (CORPORA / name).read_text().splitlines()[:120]
]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write(tmp_path_factory.mktemp("data") / "rows.jsonl", ROWS)


@pytest.fixture(scope="module")
def reversed_model(tmp_path_factory):
    """The default model with its ranking turned round, and ten rows marked as trained on."""
    folder = shutil.copytree(DEFAULT_BUNDLE, tmp_path_factory.mktemp("model") / "reversed")
    manifest = Bundle.open(folder).manifest
    for language, calibration in manifest.calibration.items():
        manifest.calibration[language] = msgspec.structs.replace(calibration, scale=-1.0)
    singles = [row for row in ROWS if "pair" not in row][:10]
    Origin(trained_on=[fingerprint(Passage(row["text"])) for row in singles]).save(folder)
    seal(manifest, folder)
    return folder


def test_figures_are_those_of_the_scorer(data, scorer, tmp_path):
    evaluation = evaluate(data, out=tmp_path)
    slices = {part.name: part for part in evaluation.slices}
    assert list(slices) == ["all", "language en", "language ja", "no chain", "with a chain"]
    japanese = [row for row in ROWS if row["lang"] == "ja"]
    labels = [row["label"] for row in japanese]
    bare = [{"text": row["text"]} for row in japanese]
    part = slices["language ja"]
    for figures, items in ((part.figures, japanese), (part.without_context, bare)):
        expected = roc_auc_score(labels, [result.score for result in scorer.score_many(items)])
        assert figures["auc"].value == pytest.approx(expected, abs=0.002)
    assert part.pairs == sum("pair" in row for row in japanese) // 2
    assert json.loads((tmp_path / "metrics.json").read_text())["model"] == scorer.model_id


def test_one_class_gives_false_alarms_alone(tmp_path, scorer):
    sincere = [row for row in ROWS if not row["label"]]
    path = write(tmp_path / "sincere.jsonl", [*sincere, {"text": "", "label": 0}, {"text": "a"}])
    evaluation = evaluate(path, report=tmp_path / "report.html")
    flagged = sum(result.sarcastic for result in scorer.score_many(sincere)) / len(sincere)
    assert evaluation.slices[0].figures is None
    assert evaluation.slices[0].sincere_flagged == pytest.approx(flagged, abs=1e-4)
    assert (evaluation.rows.skipped, evaluation.rows.unlabelled) == (1, 1)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_keeps_posts_as_text(tmp_path):
    markup = '<script>alert(1)</script><img src="x">'
    rows = [row | {"text": f"{markup} {row['text']}", "id": markup} for row in ROWS]
    path, report = write(tmp_path / "rows.jsonl", rows), tmp_path / "report.html"
    finished = hiniku("evaluate", path, "--report", report, without="torch")
    assert "Recall at 5% false alarms" in finished.stdout, finished.stderr
    page = Page(report.read_text())
    assert markup in page.text
    assert "polyline" in page.tags
    assert not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href"}


def test_the_gate_leaves_out_trained_rows_and_passes_a_better_model(data, reversed_model):
    result = gate(data, "default", reversed_model, strict=True)
    assert (result.passed, result.verdict, result.rows.trained_on) == (True, "better", 10)
    change = result.new["auc"].value - result.old["auc"].value
    assert result.difference["auc"].value == pytest.approx(change, abs=1e-4)


def test_the_metric_and_margin_set_the_test(data, reversed_model):
    assert gate(data, "default", "default", margin=0).verdict == "no worse"
    assert gate(data, reversed_model, "default", margin=1).passed
    assert not gate(data, reversed_model, "default", metric="calibration_error").passed
    assert gate(data, "default", reversed_model, metric="calibration_error").passed
    with pytest.raises(HinikuError, match="macro_f1"):
        gate(data, "default", "default", metric="best")


def test_worse_and_crashed_exit_differently(data, reversed_model, tmp_path):
    outputs = ("--out", tmp_path, "--report", tmp_path / "gate.html")
    worse = hiniku("evaluate", data, "--model", reversed_model, "--against", "default", *outputs)
    assert worse.returncode == 1
    assert "10 used in training" in worse.stdout
    assert json.loads((tmp_path / "metrics.json").read_text())["passed"] is False
    assert "the new model is worse" in (tmp_path / "gate.html").read_text()
    assert_refused(hiniku("evaluate", data, "--against", tmp_path), "no model bundle")
    assert_refused(hiniku("evaluate", data, "--margin", "0.1"), "--against")
