"""Any BERT-like base, Japanese tokenizers, and going on from a Hiniku model."""

import json

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from hiniku import HinikuError, Passage, Scorer
from hiniku.cleaning import clean
from hiniku_export import export
from hiniku_training import train
from hiniku_training.pretrained import load_tokenizer
from tests.commands import CORPORA
from tests.methods.toys import QUICK, untrained
from tests.tiny import FAMILIES, POSITIONS, tiny_base, write_rows

LONG = Passage("great " * 400, ["bus " * 400] * 3, "lunch " * 400)
BEYOND = {"post_tokens": 500, "chain_tokens": 500, "topic_tokens": 500}


@pytest.mark.parametrize("family", FAMILIES)
def test_the_encoder_is_the_bases_own(tmp_path, family):
    folder = tiny_base(tmp_path, family)
    checkpoint = untrained(base=folder, architecture="mtdnn")
    row = checkpoint.rows([Passage("oh great", ["train is late"])])[0]
    pair = AutoTokenizer.from_pretrained(folder)("train is late", "oh great", return_tensors="pt")
    assert row["pair_ids"] == pair.input_ids[0].tolist()
    if family != "bert":
        pair.pop("token_type_ids", None)
    encoder, batch = checkpoint.model.eval().encoder, checkpoint.model.collate([row])
    states = encoder(encoder.embed(batch["pair_ids"]), batch["pair_mask"], batch["pair_segments"])
    torch.testing.assert_close(states, AutoModel.from_pretrained(folder)(**pair)[0])


@pytest.mark.parametrize(
    ("family", "architecture"), list(zip(FAMILIES, ["flow", "mtdnn", "sbert", "bert"], strict=True))
)
def test_limits_beyond_the_positions_train_export_and_go_on(
    toy_file, tmp_path, family, architecture
):
    base = tiny_base(tmp_path / "base", family)
    options = QUICK | BEYOND | {"epochs": 0.3, "frozen_layers": 1, "augment": "random"}
    train(toy_file("text"), tmp_path / "run", base=base, architecture=architecture, **options)
    export(tmp_path / "run", tmp_path / "bundle", precision="fp32")
    (result,) = Scorer.load(tmp_path / "bundle", threads=1).score_many([LONG])
    assert result.truncated
    cut = untrained(base=str(tmp_path / "bundle"), architecture="bert", layers=1)
    assert cut.model.encoder.transformer.config.num_hidden_layers == 1
    assert cut.logits([LONG]).shape == (1,)


def test_in_one_input_the_context_gives_way_before_the_post(base):
    checkpoint = untrained(base=base, architecture="mtdnn", **BEYOND | {"post_tokens": 40})
    (row,) = checkpoint.rows([LONG])
    assert sum(row["pair_segments"]) == 41
    assert POSITIONS - 6 <= len(row["pair_ids"]) <= POSITIONS


def test_going_on_keeps_the_build_and_limits_unless_told(trained):
    folder, _ = trained("mtdnn", "chain", context="none")
    kept = untrained(base=str(folder))
    assert (kept.model.blueprint.architecture, kept.reader.reading.reads_topic) == ("mtdnn", False)
    assert kept.calibration
    changed = untrained(base=str(folder), context="full", post_tokens=9).reader.reading
    assert (changed.post_tokens, changed.reads_topic, changed.max_ancestors) == (9, True, 10)
    other = untrained(base=str(folder), architecture="flow")
    assert other.reader.reading.reads_topic
    assert not other.calibration


def japanese_rows(split, count):
    lines = (CORPORA / f"ja.{split}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines[:count]]


@pytest.mark.parametrize(
    "options", [{}, {"do_lower_case": True}, {"subword_tokenizer_type": "character"}]
)
def test_a_japanese_tokenizer_gives_the_same_ids(tmp_path, options):
    folder = tiny_base(tmp_path, japanese=options)
    texts = [row["text"] for row in japanese_rows("dev", 300)]
    texts = [
        clean(text) for text in (*texts, "ＴシャツはGreat wΣ(ﾟДﾟ) 🙄", "a" * 120, "さすかてすね")
    ]
    pieces = load_tokenizer(folder)
    expected = AutoTokenizer.from_pretrained(folder)(texts).input_ids
    assert [pieces.wrap(ids) for ids in pieces.whole(texts)] == expected


def test_a_bundle_splits_japanese_as_training_did(tmp_path):
    base = tiny_base(tmp_path / "base", japanese={})
    data = write_rows(tmp_path / "ja.jsonl", japanese_rows("dev", 300))
    train(data, tmp_path / "run", base=base, architecture="sbert", **QUICK | {"epochs": 0.3})
    export(tmp_path / "run", tmp_path / "bundle", precision="fp32")
    reader = Scorer.load(tmp_path / "bundle", threads=1).reader
    text = "さすがですね、これも"
    ((row, _),) = reader.rows([Passage(text)])
    assert row["post_ids"] == AutoTokenizer.from_pretrained(base)(text).input_ids
    words = [reader.words.model.id_to_token(index) for index in row["word_ids"]]
    assert words == ["さすが", "です", "ね", "、", "これ", "も"]


def test_a_word_splitter_that_a_bundle_lacks_is_refused(tmp_path):
    with pytest.raises(HinikuError, match="MeCab with unidic_lite"):
        load_tokenizer(tiny_base(tmp_path, japanese={"word_tokenizer_type": "basic"}))
