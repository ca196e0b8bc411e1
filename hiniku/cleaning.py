"""The one text cleaner, for training and for every way of scoring."""

import re
import unicodedata
from typing import NamedTuple

CLEANING_VERSION = 1
MAX_CHARACTERS = 4000
"""No model reads further into a text than this, so nothing needs to keep more."""


class Rule(NamedTuple):
    """A replacement, in syntax that Python and JavaScript read alike, ignoring ASCII case."""

    clue: str
    """Every match contains this, so most texts skip most patterns."""
    pattern: str
    replacement: str


_LABEL = "(?:sarcasm|sarcastic|sarc|irony|ironic)"
RULES = (
    Rule("](", r"\[([^\[\]]{0,300})\]\((?:https?://|/)[^ ()]{0,2000}\)", r"\1"),
    Rule("://", r"https?://[!-~]*", " "),
    *(Rule(clue, r"\bwww\.[a-z0-9][a-z0-9-]{0,62}\.[a-z][!-~]*", " ") for clue in ("w.", "W.")),
    Rule("<", rf"<(?:url|email|/?s|/?{_LABEL})>", " "),
    Rule("@", r"(?<![\w@])@\w[\w-]*(?:[.@][\w-]+)*", " "),
    Rule("@", r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", " "),
    Rule("/", r"(?<![\w/])/?u/[\w-]+", " "),
    Rule(">>", r">>[0-9]+", " "),
    Rule("#", rf"#(?:(?:{_LABEL}|not)\b|(?:皮肉|嫌味)(?:です)?)", " "),
    Rule("/", rf"(?<![\w/])/(?:s|{_LABEL})(?![\w/])", " "),
    Rule("(", rf"\((?:{_LABEL}|皮肉|嫌味)\)", " "),
    # Some corpora put spaces around punctuation; a model must not tell sources apart by that.
    Rule(" ' ", r"(?<=[a-z]) ' (?=(?:s|t|d|m|re|ve|ll)\b)", "'"),
    Rule(" ", r" (?=[,.!?]|[;:] )", ""),
)
_COMPILED = [(r.clue, re.compile(r.pattern, re.ASCII | re.I).sub, r.replacement) for r in RULES]

INVISIBLE = (
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\ud800-\udfff\ufe0e\ufe0f\ufeff\ufffd]"
)
_drop_invisible = re.compile(INVISIBLE).sub
STRAIGHT_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}


def clean(text: str) -> str:
    """Drop links, handles and self-labelling tags; keep emoji, punctuation and case.

    Width variants are folded by NFKC, so ｗ and ！ stay as w and !.
    """
    text = text.lstrip()[:MAX_CHARACTERS]
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _drop_invisible("", text))
        for curly, straight in STRAIGHT_QUOTES.items():
            text = text.replace(curly, straight)
    elif not text.isprintable():
        text = _drop_invisible("", text)
    spaced_singly = "  " not in text and text.isprintable()
    edited = text = text.strip() if spaced_singly else " ".join(text.split())
    for clue, substitute, replacement in _COMPILED:
        if clue in edited:
            edited = substitute(replacement, edited)
    return text if edited is text else " ".join(edited.split())
