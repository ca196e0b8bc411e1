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
    "\u3000",
    "\U0010fffd",
    "ꙮꙮ",
    "'s",
    "▁",
    "さすが",
    "😀",
    "x" * 40,
]


@pytest.mark.parametrize("splitting", word_cache._EACH_WORD_ALIKE)
def test_it_gives_the_tokenizers_own_ids_and_stays_small(splitting, monkeypatch):
    monkeypatch.setattr(word_cache, "_MOST_CHARACTERS", 500)
    chance, model = random.Random(0), Tokenizer.from_file(str(DEFAULT_BUNDLE / "tokenizer.json"))
    model.pre_tokenizer = splitting
    cache = word_cache.WordCache(model)
    for _ in range(3000):
        text = "".join(chance.choices(PARTS, k=chance.randrange(6)))
        most = chance.choice([None, 1, 3, 20])
        assert cache.ids(text, most) == model.encode(text, add_special_tokens=False).ids[:most]
        assert sum(map(len, cache)) < 700


def test_it_keeps_neither_japanese_posts_nor_words_past_the_limit(scorer):
    cache = word_cache.WordCache(scorer.reader.pieces.model)
    cache.ids("さすがですね", None)
    cache.ids("so very very great", 3)
    assert sorted(cache) == ["so", "very"]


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
