import gzip
import json
import re
from collections import defaultdict
from functools import cache
from itertools import combinations

import numpy as np
import pytest

from hiniku.cleaning import clean
from hiniku_training.baseline import cross_validated
from hiniku_training.measures import auc
from tests.commands import CORPORA

SPLITS = ("train", "dev", "test")
MARKS = (
    r"[!]", r"[?]", r"\.\.\.", r"[.。]", r"[,、]", r"[\"「]", r"[\U0001f300-\U0001faff]",
    r"(?<![a-z])w+(?![a-z])|笑|草|lol",
    r"さすが|流石|素晴らし|最高|ありがと|天才|おかげ|すごい|素敵|有能",
    r"great|love|thank|brilliant|wow|perfect|amazing|nice",
)  # fmt: skip


@cache
def read(language, split):
    lines = (CORPORA / f"{language}.{split}.jsonl").read_bytes()
    if split == "train":
        lines += gzip.decompress((CORPORA / f"{language}-wide.train.jsonl.gz").read_bytes())
        lines += gzip.decompress((CORPORA / "plain.train.jsonl.gz").read_bytes())
    return [row for row in map(json.loads, lines.splitlines()) if row["lang"] == language]


def pairs(rows):
    found = defaultdict(list)
    for row in rows:
        if "pair" in row:
            found[row["pair"]].append(row)
    return list(found.values())


def test_the_corpus_is_large_and_marked_as_model_written():
    japanese, english = ([r for s in SPLITS for r in read(lang, s)] for lang in ("ja", "en"))
    assert len({row["text"] for row in japanese}) >= 6000
    assert 2 * len(pairs(japanese)) >= len(japanese) / 3
    assert len(pairs(english)) >= 1500
    assert {row["written_by"] for row in japanese + english} == {"model"}
    for first, second in pairs(japanese + english):
        assert first["text"] == second["text"]
        assert first["label"] != second["label"]
        assert first["chain"] != second["chain"]


@pytest.mark.parametrize("language", ["ja", "en"])
@pytest.mark.parametrize("field", ["text", "subject"])
def test_splits_share_nothing(language, field):
    values = [{row[field] for row in read(language, split)} for split in SPLITS]
    assert not any(first & second for first, second in combinations(values, 2))


@pytest.mark.parametrize("language", ["ja", "en"])
@pytest.mark.parametrize("split", SPLITS)
def test_length_and_marks_do_not_give_the_label_away(language, split):
    rows = read(language, split)
    texts = [clean(row["text"]).lower() for row in rows]
    features = np.log1p([[len(t), *(len(re.findall(mark, t)) for mark in MARKS)] for t in texts])
    labels = np.array([row["label"] == 1 for row in rows])
    assert auc(labels, cross_validated(features, labels)) < 0.6
