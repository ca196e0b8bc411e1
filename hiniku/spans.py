"""Split a text into the parts that a reader would point at, with no dictionary."""

import re

_KANJI = r"\u3005\u3006\u30f6\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_KATAKANA = r"\u30a1-\u30fa\u30fc\u3099\u309a\uff66-\uff9f"
_HIRAGANA = r"\u3041-\u3096\u3099\u309a\u309d\u309e\u30fc"
_PICTURES = r"\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff"

_LINK = r"(?:https?://|www\.)[!-~]*"
_LETTERS = rf"(?:[^\W{_KANJI}{_KATAKANA}{_HIRAGANA}]|[\u0300-\u036f\ufe0f\u20e3])+"
_WORD = rf"[@#/]?{_LETTERS}(?:(?:['’.@/-]|(?<=\d)[:,](?=\d)){_LETTERS})*"

# A Japanese phrase is a stem in kanji or katakana, with the hiragana that follow it. It ends
# early after a particle, or before a common word that is itself written in hiragana.
_HONORIFIC = rf"[おご](?=[{_KANJI}])"
_OPENER = "ありがと|おかげ|おめでと|さすが|すご[いく]|すばらし|とても|なるほど|ほんと|わざわざ"
_PARTICLE = "(?:[とにで]?[はも]|[をにの]|が|なんて)(?![ぁぃぅぇぉっゃゅょんーらりるれろ]|です|でし)"
_ENDING = rf"(?:(?!{_HONORIFIC}|{_OPENER})[{_HIRAGANA}])*"
_STEM = rf"(?:{_HONORIFIC})?[{_KANJI}{_KATAKANA}]+"
_PHRASE = rf"{_STEM}(?:{_PARTICLE}(?=[{_HIRAGANA}]{{3}})|{_ENDING})|[{_HIRAGANA}]{_ENDING}"

_PICTURE = rf"[{_PICTURES}][\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
_FLAG = r"[\U0001f1e6-\U0001f1ff]{2}"
_EMOJI = rf"(?P<emoji>{_FLAG}|{_PICTURE}(?:\u200d{_PICTURE})*)(?:(?P=emoji)(?!\u200d))*"
_MARKS = rf"[^\w\s{_PICTURES}]+"

_PART = re.compile("|".join((_LINK, _WORD, _PHRASE, _EMOJI, _MARKS)))


def split_spans(text: str) -> list[tuple[int, int]]:
    """The words, Japanese phrases, emoji and runs of punctuation, as (start, end).

    A repeated emoji is one span, since no single copy of it matters.
    """
    return [match.span() for match in _PART.finditer(text)]
