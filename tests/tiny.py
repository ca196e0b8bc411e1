"""Tiny pretrained-looking bases and toy tasks, built in a second and with no download."""

import json
import random
import string
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

_CUES = "broken late lost fixed early found"
_PLAIN = "the train bus parcel lunch meeting was is again today really so just oh my it this that"
_JAPANESE = "さすが です ね 電車 今日 も 遅延 は 最高 ありがとう ござい ます"
WORDS = f"{_CUES} {_PLAIN} great thanks".split()
JAPANESE = _JAPANESE.split()
LETTERS = f"{string.ascii_letters}{string.digits}.,!?'へえまたさすがでね朝草"
POSITIONS = 66
FAMILIES = ("bert", "roberta", "xlm-roberta", "distilbert")

_FILLER = _PLAIN.split()
_MARKS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_ROBERTA_MARKS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def word_pieces():
    pieces = [*_MARKS, *WORDS, *JAPANESE, *LETTERS, *(f"##{letter}" for letter in LETTERS)]
    return list(dict.fromkeys(pieces))


def _unigram_tokenizer():
    scored = [(mark, 0.0) for mark in _ROBERTA_MARKS] + [(f"▁{word}", -2.0) for word in WORDS]
    scored += [(piece, -5.0) for piece in dict.fromkeys([*JAPANESE, *LETTERS, "▁"])]
    model = Tokenizer(models.Unigram(scored, unk_id=3))
    model.normalizer = normalizers.NFKC()
    model.pre_tokenizer = pre_tokenizers.Metaspace()
    model.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return transformers.XLMRobertaTokenizerFast(tokenizer_object=model)


def _tokenizer(folder, family, japanese):
    if "roberta" in family:
        return _unigram_tokenizer()
    vocabulary = folder / "vocab.txt"
    vocabulary.write_text("\n".join(word_pieces()) + "\n", encoding="utf-8")
    if japanese is not None:
        options = {"word_tokenizer_type": "mecab"} | japanese
        return transformers.BertJapaneseTokenizer(str(vocabulary), **options)
    kind = "DistilBert" if family == "distilbert" else "Bert"
    return getattr(transformers, f"{kind}TokenizerFast")(str(vocabulary), do_lower_case=False)


def tiny_base(folder, family="bert", *, head="MaskedLM", japanese=None, width=32, **config):
    """Save a 2-layer model with random weights and its tokenizer, and return the folder as text.

    `head` is "MaskedLM", "SequenceClassification" or None. `japanese` holds the options of a
    BertJapaneseTokenizer. Other keywords go to the configuration.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = _tokenizer(folder, family, japanese)
    sizes = {"hidden_dim" if family == "distilbert" else "intermediate_size": 2 * width}
    sizes |= {"type_vocab_size": 1} if "roberta" in family else {}
    sizes |= {"hidden_size": width, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"max_position_embeddings": POSITIONS, "initializer_range": 0.1}
    described = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **sizes | config
    )
    torch.manual_seed(0)
    kind = getattr(transformers, f"AutoModelFor{head}" if head else "AutoModel")
    kind.from_config(described).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _sentence(rng, *cues):
    words = [*rng.sample(_FILLER, rng.randint(3, 5)), *cues]
    return " ".join(rng.sample(words, len(words)))


def toy_rows(cue, count=240, seed=0):
    """Rows whose label shows only in `cue`: "text", "chain", "topic" or "author"."""
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        label = number % 2
        word = rng.choice(("broken", "late", "lost") if label else ("fixed", "early", "found"))
        text, parent, topic = (
            _sentence(rng, *[word] * (cue == part)) for part in ("text", "chain", "topic")
        )
        row = {"id": f"{seed}-{number}", "text": text, "label": label, "chain": [parent]}
        row["topic"] = topic
        if cue == "author":
            row |= {"author": f"user-{2 * rng.randrange(4) + label}", "community": "trains"}
        rows.append(row)
    return rows


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return str(path)
