"""Labels, as moderators and data sets spell them."""

import re
import unicodedata
from functools import lru_cache

_SARCASTIC = (
    *("true", "t", "yes", "y", "sarcastic", "sarcasm", "sarc", "ironic", "irony"),
    *("皮肉", "皮肉あり", "皮肉です", "嫌味", "はい", "あり", "○", "〇", "◯"),
)
_SINCERE = (
    *("false", "f", "no", "n", "sincere", "literal", "notsarcastic", "notsarcasm", "notsarc"),
    *("nonsarcastic", "nonsarcasm", "nosarcasm", "notironic", "nonironic", "nonirony"),
    *("皮肉ではない", "皮肉でない", "皮肉じゃない", "皮肉なし", "非皮肉", "本心", "本気", "本音"),
    *("いいえ", "なし", "×"),
)
_WORDS = dict.fromkeys(_SARCASTIC, 1.0) | dict.fromkeys(_SINCERE, 0.0)


def read_label(value: object) -> float | None:
    """1 for sarcastic, 0 for sincere, a probability as it is, None for none. Else ValueError."""
    if isinstance(value, str):
        return _from_text(value)
    if value is None:
        return None
    if isinstance(value, int | float) and 0 <= value <= 1:
        return float(value)
    raise ValueError(value)


@lru_cache(maxsize=64)
def _from_text(text: str) -> float | None:
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    if not text:
        return None
    word = _WORDS.get(re.sub(r"[\s_-]", "", text))
    return read_label(float(text.replace(",", "."))) if word is None else word
