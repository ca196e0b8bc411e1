import pytest

from hiniku import HinikuError, Passage
from hiniku_training.examples import Example, read_examples


def test_examples_bring_their_own_context(saved):
    first = {"id": "a", "text": "Great", "label": 0.75, "chain": ["Late"], "topic": "Trains"}
    path = saved("set.train.jsonl", [first | {"author": "u", "lang": "en"}, {"text": "Hi"}])
    passage = Passage("Great", ["Late"], "Trains", "u")
    assert read_examples(path) == [
        Example(id="a", passage=passage, label=0.75, source="set.train"),
        Example(id="2", passage=Passage("Hi", []), label=None, source="set.train"),
    ]


def test_label_spellings(saved):
    sarcastic = ["1", "1.0", "1,0", "１", "TRUE", " Yes", "Sarcastic", "皮肉"]
    sincere = ["0", "false", "NO", "sincere", "NOT_SARCASM", "not sarcastic", "皮肉ではない"]
    rows = "".join(f"post;{label}\n" for label in [*sarcastic, *sincere, ""])
    examples = read_examples(saved("a.csv", "Text;Label\n" + rows))
    assert [e.label for e in examples] == [1] * len(sarcastic) + [0] * len(sincere) + [None]


@pytest.mark.parametrize("label", ["maybe", "2", "-1", "nan", "#N/A"])
def test_an_unreadable_label_names_its_row(saved, label):
    path = saved("a.csv", f'March\n\ntext,label\n"two\nlines",1\nhm,{label}\n')
    with pytest.raises(HinikuError, match=f"a.csv, row 5: the label '{label}' is unreadable"):
        read_examples(path)


def test_a_bad_record_is_an_error(saved):
    with pytest.raises(HinikuError, match="line 2: a field has the wrong type"):
        read_examples(saved("a.jsonl", [{"text": "a", "label": True}, {"text": 1}]))


def test_other_names_and_encodings(saved):
    path = saved("a.csv", "コメント,判定\nさすが,皮肉\n".encode("cp932"))
    fields = {"text": "コメント", "label": "判定"}
    (example,) = read_examples(path, fields=fields, encoding="shift_jis")
    assert (example.passage.text, example.label) == ("さすが", 1)
    with pytest.raises(HinikuError, match="no labels in `verdict`"):
        read_examples(path, fields=fields | {"label": "verdict"}, encoding="shift_jis")


def test_context_is_rebuilt_from_the_file(saved):
    posts = [
        {"id": "c2", "parent_id": "c1", "text": "Great", "label": "yes"},
        {"id": "c1", "parent_id": "p", "text": "Late again"},
        {"id": "p", "title": "Trains", "text": "Share news"},
        {"id": "o1", "parent_id": "gone", "text": "Hm", "label": 0},
        {"id": "o2", "parent_id": "o1", "text": "Sure", "label": 1},
    ]
    examples = read_examples(saved("a.jsonl", posts))
    assert [(e.id, e.label, e.thread) for e in examples] == [
        ("c2", 1, "p"),
        ("c1", None, "p"),
        ("p", None, "p"),
        ("o1", 0, "gone"),
        ("o2", 1, "gone"),
    ]
    assert examples[0].passage == Passage("Great", ["Late again"], "Trains\nShare news")


def test_a_decision_that_repeats_its_post_is_kept(saved):
    root = {"id": "p", "title": "Trains", "selftext": ""}
    reply = {"id": "c", "link_id": "t3_p", "parent_id": "t3_p", "body": "Great"}
    path = saved("a.jsonl", [root, reply, reply, reply | {"label": 1}])
    (example,) = (e for e in read_examples(path, shape="reddit") if e.label is not None)
    assert (example.id, example.passage.topic, example.thread) == ("t1_c", "Trains", "t3_p")


def test_row_numbers_are_never_taken_for_thread_ids(saved):
    examples = read_examples(saved("a.csv", "text,thread_id\nunrelated,1\nGreat,1\n"))
    assert [(e.thread, e.passage.topic) for e in examples] == [("1", None)] * 2
