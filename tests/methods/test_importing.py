"""A team's own Hugging Face classifier keeps its answers as a bundle."""

import pytest
from transformers import pipeline

from hiniku import HinikuError, Scorer
from hiniku_export import export
from tests.methods.toys import untrained
from tests.tiny import tiny_base

TEXTS = ["oh great", "the train is late again today", "thanks", "so " * 20 + "lost"]


def classifier(folder, labels, family="bert", **config):
    config |= {"id2label": dict(enumerate(labels)), "initializer_range": 0.3}
    return tiny_base(folder / "classifier", family, head="SequenceClassification", **config)


@pytest.mark.parametrize(
    ("family", "labels", "told", "config"),
    [
        ("bert", ["sarcastic", "literal"], None, {}),
        ("roberta", ["non_irony", "neutral", "irony"], None, {}),
        ("distilbert", ["LABEL_0", "LABEL_1"], "LABEL_1", {}),
        ("xlm-roberta", ["rude", "皮肉"], None, {"problem_type": "multi_label_classification"}),
        ("bert", ["Sarcasm"], None, {}),
    ],
)
def test_label_order_and_activation_travel(tmp_path, family, labels, told, config):
    source = classifier(tmp_path, labels, family, **config)
    export(source, tmp_path / "bundle", precision="fp32", positive_label=told)
    positive = labels[0] if family == "bert" else labels[-1]
    answers = pipeline("text-classification", source, top_k=None, device="cpu")(TEXTS)
    expected = [next(x["score"] for x in answer if x["label"] == positive) for answer in answers]
    assert max(expected) - min(expected) > 0.01
    scorer = Scorer.load(tmp_path / "bundle", threads=1)
    results = scorer.score_many({"text": text} for text in TEXTS)
    assert [result.score for result in results] == pytest.approx(expected, abs=0.001)
    assert scorer.score("great " * 900).truncated


def test_it_becomes_int8_and_says_how_to_train_it_further(tmp_path):
    labels = {"id2label": {0: "sincere", 1: "sarcastic"}}
    source = tiny_base(tmp_path / "classifier", head="SequenceClassification", width=64, **labels)
    export(source, tmp_path / "bundle", single_graph=True)
    graph = tmp_path / "bundle" / "model.onnx"
    assert b"QuantizeLinear" in graph.read_bytes()
    with pytest.raises(HinikuError, match="give its Hugging Face folder as --base"):
        untrained(base=str(tmp_path / "bundle"))


@pytest.mark.parametrize(
    ("labels", "told", "config", "cause"),
    [
        (["LABEL_0", "LABEL_1"], None, {}, r"--positive-label .*\(LABEL_0, LABEL_1\)"),
        (["not sarcastic", "other"], None, {}, "does not name"),
        (["sarcasm", "irony"], None, {}, "does not name"),
        (["sarcastic", "literal"], "rude", {}, "has no 'rude'"),
        (["sarcasm"], None, {"problem_type": "regression"}, "regression"),
    ],
)
def test_an_unclear_positive_class_is_refused(tmp_path, labels, told, config, cause):
    with pytest.raises(HinikuError, match=cause):
        export(classifier(tmp_path, labels, **config), tmp_path / "bundle", positive_label=told)
    assert not (tmp_path / "bundle").exists()


def test_an_encoder_without_a_classifier_is_refused(base, tmp_path):
    with pytest.raises(HinikuError, match="no trained classifier"):
        export(base, tmp_path / "bundle", positive_label="LABEL_1")
