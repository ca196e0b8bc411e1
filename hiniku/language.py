"""Which calibration a cleaned text gets, judged by its script."""

import re
from typing import Literal

Language = Literal["en", "ja", "other"]

_LATIN = re.compile(r"[A-Za-z\u00c0-\u024f\u1e00-\u1eff]+")
_JAPANESE = re.compile(r"[\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\U00020000-\U0003ffff]+")
# Two letters in a row, because kaomoji such as (´・ω・`) borrow single ones from any script.
_OTHER = re.compile(r"[\u0370-\u1cff\u1f00-\u1fff\u2c00-\u2dff\ua000-\ud7ff]{2,}")
_LATIN_LETTERS_PER_JAPANESE = 3


def _count(script: re.Pattern[str], text: str) -> int:
    return sum(map(len, script.findall(text)))


def language_of(text: str) -> Language:
    """Kana and kanji are "ja"; Latin letters, digits and emoji are "en"."""
    if text.isascii():
        return "en"
    latin, japanese = _count(_LATIN, text), _count(_JAPANESE, text)
    weighted_japanese = japanese * _LATIN_LETTERS_PER_JAPANESE
    if _count(_OTHER, text) > latin + weighted_japanese:
        return "other"
    return "ja" if japanese and weighted_japanese >= latin else "en"
