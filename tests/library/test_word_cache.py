import random

import pytest
from tokenizers import Tokenizer, normalizers, pre_tokenizers

from hiniku import word_cache
from hiniku.bundle import DEFAULT_BUNDLE

PARTS = [
    "great",
    "Great,",
    "just",
    " ",
    " ",
    "  ",
    "\t",
    "\x1c",
    "'s",
    "▁",
    "さすが",
    "😀",
    "x" * 40,
]


def test_it_gives_the_tokenizers_own_ids_and_stays_small(scorer, monkeypatch):
    monkeypatch.setattr(word_cache, "_MOST_CHARACTERS", 500)
    chance, model = random.Random(0), scorer.reader.pieces.model
    asked = []

    def encode(texts):
        asked.extend(texts)
        return [model.encode(text, add_special_tokens=False).ids for text in texts]

    cache = word_cache.WordCache(model, encode)
    for _ in range(100):
        texts = ["".join(chance.choices(PARTS, k=chance.randrange(6))) for _ in range(8)]
        assert cache(texts) == encode(texts)
        assert sum(map(len, cache._ids)) < 2500
    cache = word_cache.WordCache(model, encode)
    asked.clear()
    cache(["so very great", "very very great"])
    cache(["great so"])
    assert sorted(" ".join(asked).split()) == ["great", "so", "very"]


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.add_tokens(["oh great"]),
        lambda model: setattr(model, "normalizer", normalizers.Replace("oh great", "oh")),
        lambda model: setattr(model, "pre_tokenizer", pre_tokenizers.ByteLevel()),
    ],
)
def test_it_is_not_used_where_a_word_may_depend_on_its_neighbours(change):
    model = Tokenizer.from_file(str(DEFAULT_BUNDLE / "tokenizer.json"))
    assert word_cache.reads_words_apart(model)
    change(model)
    assert not word_cache.reads_words_apart(model)
