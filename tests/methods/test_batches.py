"""What a step sees: which rows come together, and how their texts are laid out."""

import random

import pytest
import torch

from hiniku import Passage
from hiniku.reading import pad
from hiniku_training.architectures.packing import pack
from hiniku_training.curriculum import Portion, plan
from hiniku_training.examples import Example, ancestors_of
from hiniku_training.mix import consult_teachers, read_mix
from hiniku_training.teaching import write_scores
from tests.methods.toys import settings_of, untrained
from tests.tiny import FAMILIES, tiny_base, toy_rows, write_rows


def random_texts(seed, count=60):
    chance = random.Random(seed)
    texts = [chance.choices(range(5, 40), k=chance.randint(1, 30)) for _ in range(count)]
    return texts, *map(torch.from_numpy, pad(texts))


@pytest.mark.parametrize("seed", range(20))
def test_packing_keeps_each_text_whole_and_wastes_little(seed):
    texts, ids, mask = random_texts(seed, 200)
    packed = pack(ids, mask)
    for number, (text, row) in enumerate(zip(texts, packed.rows, strict=True), 1):
        own = packed.owners[row] == number
        assert packed.ids[row, own].tolist() == text
        assert packed.positions[row, own].tolist() == list(range(len(text)))
    assert mask.sum() / packed.ids.numel() > 0.9


@pytest.mark.parametrize("family", FAMILIES)
def test_texts_that_share_a_row_get_the_vectors_that_they_get_alone(tmp_path, family):
    summary_layers = int(family != "distilbert")
    base = tiny_base(tmp_path, family)
    encoder = untrained(base=base, summary_layers=summary_layers).model.eval().encoder
    _, ids, mask = random_texts(0)
    alone = encoder.mean(encoder.embed(ids), mask)
    torch.testing.assert_close(encoder.means(ids, mask, None), alone, atol=1e-4, rtol=0)


def test_a_reply_under_two_parents_is_shown_twice_in_a_row(base):
    examples = [
        Example(id="", passage=Passage(f"oh {number}", [parent]), label=label, source="")
        for number in range(50)
        for label, parent in enumerate(("early", "late"))
    ]
    lessons = plan([Portion(examples)], untrained(base=base), settings_of(epochs=2))
    texts = [lesson.text for lesson in lessons]
    assert texts[::2] == texts[1::2] != [example.passage.text for example in examples * 2][::2]
    assert [lesson.label for lesson in lessons] == [0, 1] * 100


def test_ancestors_become_unlabelled_rows_once_each():
    rows = [
        Example(id="a", passage=Passage("reply", ["first", "second"], "root"), label=1, source=""),
        Example(id="b", passage=Passage("other", ["first", "third"], "root"), label=0, source=""),
    ]
    assert [(e.id, e.passage, e.label) for e in ancestors_of(rows)] == [
        ("a^3", Passage("root", []), None),
        ("a^2", Passage("first", ["root"]), None),
        ("a^1", Passage("second", ["root", "first"]), None),
        ("b^1", Passage("third", ["root", "first"]), None),
    ]


def test_a_source_can_give_its_ancestors_and_weigh_its_teacher(tmp_path):
    row = {"id": "a", "text": "oh great", "chain": ["it broke", "again"], "label": 1}
    posts = str(write_rows(tmp_path / "posts.jsonl", [row]))
    write_scores(tmp_path / "scores.csv.gz", {"a": 0.5, "a^1": 0.2})
    settings = settings_of(
        data=[{"path": posts, "teacher_weight": 0.4}, {"path": posts, "ancestors": True}],
        dev=[write_rows(tmp_path / "dev.jsonl", toy_rows("text", 20))],
        teacher=tmp_path / "scores.csv.gz",
    )
    mix = read_mix(settings)
    consult_teachers(mix, settings)
    labels = {example.passage.text: example.label for example in mix.train}
    assert labels == pytest.approx({"oh great": 0.8, "again": 0.2})
