"""Load a BERT-like model and its tokenizer by name or folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
from safetensors import SafetensorError
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer, BertJapaneseTokenizer, logging

from hiniku.errors import HinikuError, needs_extra
from hiniku.tokens import TextTokenizer, Vocabulary

TOKENIZER_FILE = "tokenizer.json"
_RESERVED_POSITIONS = 2  # RoBERTa's first token has position 2
_USUAL_POSITIONS = 512


class Pretrained(NamedTuple):
    """An encoder to start from."""

    config: dict[str, Any]
    weights: dict[str, Tensor]
    pieces: TextTokenizer

    @property
    def layers(self) -> int:
        return int(AutoConfig.for_model(**self.config).num_hidden_layers)

    def first_layers(self, layers: int | None) -> "Pretrained":
        config = AutoConfig.for_model(**self.config)
        config.num_hidden_layers = min(layers or self.layers, self.layers)
        return self._replace(config=_described(config))


def _described(config: Any) -> dict[str, Any]:
    described = {k: v for k, v in config.to_diff_dict().items() if not k.startswith("_")}
    return dict(msgspec.to_builtins(described, str_keys=True))


def positions(config: dict[str, Any]) -> int:
    """The most tokens that the model reads at once."""
    whole = AutoConfig.for_model(**config)
    return getattr(whole, "max_position_embeddings", _USUAL_POSITIONS) - _RESERVED_POSITIONS


@contextmanager
def loading(role: str, name: str, wanted: str) -> Iterator[None]:
    """Turn the ways in which transformers fails to load `name` into one line."""
    logging.set_verbosity_error()
    try:
        with needs_extra("train", f"the {role} {name}"):
            yield
    except (OSError, ValueError, TypeError, ImportError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise HinikuError(f"cannot load the {role} {name!r}: give {wanted} ({cause})") from error


def load_whole(kind: Any, name: str, lacking: str, optional: tuple[str, ...] = ()) -> Any:
    """A model none of whose weights, `optional` ones aside, had to be made up at random."""
    model, report = kind.from_pretrained(
        name, output_loading_info=True, trust_remote_code=False, attn_implementation="eager"
    )
    if any(not key.startswith(optional) for key in report["missing_keys"]):
        raise HinikuError(lacking)
    return model.float().eval()


def _japanese_tokenizer(name: str, tokenizer: BertJapaneseTokenizer) -> TextTokenizer:
    """MeCab's words, then the same subwords: transformers has this one only in Python."""
    mecab = {"mecab_dic": "unidic_lite", "normalize_text": True}
    words = tokenizer.word_tokenizer_type if tokenizer.do_word_tokenize else "nothing"
    subwords = tokenizer.subword_tokenizer_type if tokenizer.do_subword_tokenize else "nothing"
    options = mecab | (tokenizer.mecab_kwargs or {})
    if words != "mecab" or options != mecab or subwords not in ("wordpiece", "character"):
        raise HinikuError(
            f"{name} splits text with {words} ({options['mecab_dic']}) and {subwords}, which a "
            "bundle cannot do: choose a model that uses MeCab with unidic_lite, and WordPiece"
        )
    ids, unknown = dict(tokenizer.vocab), str(tokenizer.unk_token)
    if subwords == "wordpiece":
        model = Tokenizer(models.WordPiece(ids, unk_token=unknown))
        model.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    else:
        model = Tokenizer(models.WordLevel(ids, unknown))
        model.pre_tokenizer = pre_tokenizers.Split(Regex(r"\S"), "removed", invert=True)
    first, end = tokenizer.cls_token_id, tokenizer.sep_token_id
    vocabulary = Vocabulary(
        TOKENIZER_FILE,
        mecab=True,
        lower_before_mecab=tokenizer.do_lower_case,
        first=(first,),
        between=(end,),
        last=(end,),
        comment_end=end,
    )
    return TextTokenizer(vocabulary, model)


def load_tokenizer(name: str) -> TextTokenizer:
    """The model's tokenizer, in the form that a bundle runs without transformers."""
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if isinstance(tokenizer, BertJapaneseTokenizer):
        return _japanese_tokenizer(name, tokenizer)
    if not tokenizer.is_fast or None in (tokenizer.cls_token_id, tokenizer.sep_token_id):
        raise ValueError(f"its {type(tokenizer).__name__} is no fast tokenizer of BERT's kind")
    model = tokenizer.backend_tokenizer
    model.no_padding()
    pair = model.encode("a", "a")
    text_positions = [at for at, special in enumerate(pair.special_tokens_mask) if not special]
    start, end = text_positions[0], text_positions[-1] + 1
    between = [pair.ids[at] for at in range(start, end) if at not in text_positions]
    vocabulary = Vocabulary(
        TOKENIZER_FILE,
        first=tuple(pair.ids[:start]),
        between=tuple(between),
        last=tuple(pair.ids[end:]),
        comment_end=tokenizer.sep_token_id,
    )
    return TextTokenizer(vocabulary, model)


def encoder_config(name: str) -> dict[str, Any]:
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if config.is_encoder_decoder:
        raise ValueError(f"{config.model_type} is an encoder with a decoder")
    return _described(config)


def load_pretrained(name: str) -> Pretrained:
    with loading("base", name, "a Hiniku model, or a BERT-like model's name or folder"):
        config, pieces = encoder_config(name), load_tokenizer(name)
        lacking = f"the base {name} lacks some of its encoder's weights: choose another --base"
        model = load_whole(AutoModel, name, lacking, optional=("pooler.",))
    return Pretrained(config, model.state_dict(), pieces)
