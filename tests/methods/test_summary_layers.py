"""Flow's summary layers, and its n-gram weights when they are fitted apart."""

import numpy as np
import pytest
import torch
from transformers import AutoModel

from hiniku import HinikuError, Passage, Scorer
from hiniku.reading import pad
from hiniku_export import export
from hiniku_training import train
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.logistic import probabilities
from hiniku_training.measures import auc
from tests.methods.toys import QUICK, passages_of, untrained
from tests.tiny import tiny_base, toy_rows


def test_a_summary_layer_is_the_bases_layer_for_one_query(base):
    layer = untrained(base=base, summary_layers=1).model.eval().encoder.summary[0]
    whole = AutoModel.from_pretrained(base).eval().encoder.layer[1]
    states, mask = torch.randn(2, 7, 32), torch.tensor([[1] * 7, [1] * 4 + [0] * 3])
    found = layer(states[:, 2:3], states, mask)
    for text, length in enumerate((7, 4)):
        expected = whole(states[text : text + 1, :length])[0]
        torch.testing.assert_close(found[text, 0], expected[0, 2], atol=1e-4, rtol=0)


@pytest.mark.parametrize(("precision", "gap"), [("fp32", 0.001), ("int8", 0.1)])
def test_they_learn_from_context_and_survive_export(toy_file, tmp_path, precision, gap):
    wide = tiny_base(tmp_path / "base", width=64)  # wide enough to be quantised
    training = train(toy_file("chain"), tmp_path / "run", base=wide, summary_layers=1, **QUICK)
    assert training.after["auc"].value > 0.95
    export(tmp_path / "run", tmp_path / "bundle", precision=precision)
    passages = [*passages_of(toy_rows("chain", 12, seed=1)), Passage("late")]
    expected = probabilities(Checkpoint.load(tmp_path / "run").logits(passages))
    served = [result.logit for result in Scorer.load(tmp_path / "bundle").score_many(passages)]
    assert probabilities(np.array(served)) == pytest.approx(expected, abs=gap)
    recovered = untrained(base=str(tmp_path / "bundle")).logits(passages)
    assert probabilities(recovered) == pytest.approx(expected, abs=gap)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"summary_layers": 2}, "leave none"),
        ({"summary_layers": 1, "architecture": "bert"}, "are for flow"),
        ({"ngram_weight": 1, "architecture": "cnn"}, "are for flow"),
    ],
)
def test_settings_that_cannot_apply_are_refused(base, options, cause):
    with pytest.raises(HinikuError, match=cause):
        untrained(base=base, **options)


def test_a_base_that_is_not_built_like_bert_is_refused(tmp_path):
    with pytest.raises(HinikuError, match="built like BERT"):
        untrained(base=tiny_base(tmp_path, "distilbert"), summary_layers=1)


def test_ngrams_fitted_apart_learn_the_words_and_leave_the_encoder_alone(trained):
    rows = toy_rows("text", 60, seed=1)
    passages, labels = passages_of(rows), np.array([row["label"] == 1 for row in rows])
    without, half = (
        Checkpoint.load(trained("flow", "text", ngram_weight=weight)[0]) for weight in (0, 0.5)
    )
    ids, mask = map(torch.from_numpy, pad([row["text0"] for row in half.rows(passages)]))
    bag = half.model.ngrams(ids, mask).detach().numpy()[:, 0]
    assert auc(labels, bag) > 0.95
    assert half.logits(passages) == pytest.approx(without.logits(passages) + bag, abs=1e-4)
