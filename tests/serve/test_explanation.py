from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiniku.cleaning import clean
from hiniku.explanation import MAX_SPANS, MAX_TRIALS
from hiniku.spans import split_spans

FAMILY = "👨\u200d👩\u200d👧"
texts = st.lists(
    st.sampled_from([" ", "great", "さすが", "天才", "🙄", FAMILY, "@bob", "/s", "…", "\ud83d"])
    | st.text(max_size=4),
    max_size=10,
).map("".join)


@pytest.mark.parametrize(
    "marked",
    [
        "Oh|,| I| don't| mind| at| all|...",
        "naïve| cafe\u0301| well-made| 8:15| 1,000|,|then",
        "see| https://example.com/a?b=1| @bob| #great",
        f"👏👏👏|{FAMILY}|👍🏽|🇯🇵|🇺🇸|❤️",
        "また|遅延とは|さすがですね|！？",
        "本当に|お上手ですね|ｗｗ",
        "値段が|上がりました|、|素晴らしい|サービスだなあ",
        "待たせてくれて|ありがとう",
    ],
)
def test_spans_are_words_phrases_and_whole_emoji(marked):
    text = marked.replace("|", "")
    assert [text[a:b] for a, b in split_spans(text)] == [p.strip() for p in marked.split("|")]


@given(texts)
def test_spans_cover_all_but_spaces(text):
    assert "".join(text[a:b] for a, b in split_spans(text)) == "".join(text.split())


@settings(max_examples=40)
@given(text=texts)
def test_any_text_gets_spans_of_the_original(scorer, text):
    explanation = scorer.explain(text)
    assert explanation.result == scorer.score(text)
    spans = sorted(explanation.spans, key=lambda span: span.start)
    assert all(text[span.start : span.end] == span.text for span in spans)
    assert all(a.end <= b.start for a, b in pairwise(spans))


@pytest.mark.parametrize(
    "text", ["  Oh great, another delay 🙄", "\u200bへえ……天才™ですね！？", "ｻｲｺｰですね👏"]
)
def test_an_effect_is_what_removal_does(scorer, text):
    explanation = scorer.explain(text, topic="The train is late")
    sizes = [abs(span.effect) for span in explanation.spans]
    assert len(sizes) >= 2 and sizes == sorted(sizes, reverse=True)
    for span in explanation.spans:
        without = scorer.score(text[: span.start] + text[span.end :], topic="The train is late")
        assert span.effect == pytest.approx(explanation.result.score - without.score, abs=1e-5)


def test_what_the_cleaner_drops_is_no_span(scorer):
    explanation = scorer.explain("@bob lovely weather https://example.com/a?b=1 #sarcasm /s")
    assert {span.text for span in explanation.spans} == {"lovely", "weather"}


def test_ancestors_are_named_by_their_place_in_the_given_chain(scorer):
    read = [f"Delay number {n}" for n in range(scorer.max_ancestors)]
    chain = ["Too far up to be read", *read[:-1], "", read[-1], "https://example.com"]
    explanation = scorer.explain("Great.", chain=chain, topic="Trains")
    score = explanation.result.score
    assert sorted(chain[ancestor.index] for ancestor in explanation.ancestors) == read
    for ancestor in explanation.ancestors:
        rest = [text for text in read if text != chain[ancestor.index]]
        without = scorer.score("Great.", chain=rest, topic="Trains")
        assert ancestor.effect == pytest.approx(score - without.score, abs=1e-5)
    without_topic = scorer.score("Great.", chain=chain).score
    assert explanation.topic == pytest.approx(score - without_topic, abs=1e-5)


@pytest.mark.parametrize("text", ["", " \n", "https://example.com"])
def test_a_skipped_post_has_nothing_to_explain(scorer, text):
    explanation = scorer.explain(text, chain=["Hello"], topic="Hi")
    assert explanation.result.skipped == "no_text"
    assert (explanation.spans, explanation.ancestors, explanation.topic) == ([], [], None)


@pytest.mark.parametrize("unit", ["a b ", "great job! ", "最高だ。", "🙄😊"])
def test_a_long_post_costs_bounded_work_and_names_only_what_was_read(scorer, monkeypatch, unit):
    scored = []
    score_many = scorer.score_many
    monkeypatch.setattr(scorer, "score_many", lambda ps: scored.extend(ps) or score_many(ps))
    text = " " * 5000 + unit * 50_000
    explanation = scorer.explain(text)
    assert len(scored) <= MAX_TRIALS + 1
    assert 0 < len(explanation.spans) <= MAX_SPANS
    tokens = scorer.reader.pieces.whole([clean(text[: s.start]) for s in explanation.spans])
    assert max(map(len, tokens)) <= scorer.reader.reading.post_tokens
