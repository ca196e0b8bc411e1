import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiniku.cleaning import MAX_CHARACTERS, clean
from hiniku.language import language_of


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("Great job /s", "Great job"),
        ("Great job./S", "Great job."),
        ("So fun #Sarcasm #not #monday", "So fun #monday"),
        ("Sure </sarcasm>", "Sure"),
        ("さすが＃皮肉", "さすが"),
        ("天才だね（皮肉）", "天才だね"),
        ("see https://a.example/x?y=1 now", "see now"),
        ("これhttps://a.example/xひどい", "これ ひどい"),
        ("WWW.Example.com/a rocks", "rocks"),
        ("[this one](https://a.example/b) is fine", "this one is fine"),
        ("@sam @kim@social.example @a.bsky.social hi", "hi"),
        (".@sam thanks", ". thanks"),
        ("ask /u/sam or U/kim", "ask or"),
        ("mail sam@example.com today", "mail today"),
        (">>12 それな", "それな"),
        ("I don ’ t know ! ! <URL>", "I don't know!!"),
        ("gre\u200bat\x00 \ud83d\n\tjob", "great job"),
        ("すごいｗｗ！？", "すごいww!?"),
        ("へえ……天才™", "へえ......天才TM"),
    ],
)
def test_removes_what_says_nothing_or_gives_the_label_away(raw, cleaned):
    assert clean(raw) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "50 km/s, and/or r/science",
        "awww.so.cute",
        "so punctual 🙄 :) ;)",
        "#nothing to see @ 5",
        "さすがですね(棒)www",
        'SO "helpful"!!!',
    ],
)
def test_keeps_cues(text):
    assert clean(text) == text


@given(st.text(st.characters(categories=["L", "M", "N", "P", "S", "Z", "Cc", "Cf", "Cs"])))
def test_any_string_becomes_one_line_of_valid_text(raw):
    cleaned = clean(raw)
    assert cleaned.encode().decode() == " ".join(cleaned.split())


def test_reads_only_the_start_of_a_huge_text():
    assert clean(" " * 10_000 + "a" * 1_000_000) == "a" * MAX_CHARACTERS


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("ok", "en"),
        ("🙄", "en"),
        ("k ಠ_ಠ", "en"),
        ("I could live on 寿司 for a whole year", "en"),
        ("草", "ja"),
        ("有能", "ja"),
        ("iPhoneの電池すごい", "ja"),
        ("はい(´・ω・`)", "ja"),
        ("Отличная работа, lol", "other"),
        ("정말 잘했네요", "other"),
        ("عمل رائع", "other"),
        ("बहुत बढ़िया", "other"),
    ],
)
def test_language_follows_the_script(text, language):
    assert language_of(clean(text)) == language
