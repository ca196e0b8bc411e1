"""A word vocabulary and word vectors, both from the training texts."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from gensim.models import Word2Vec
from gensim.models.keyedvectors import KeyedVectors
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from hiniku.language import language_of
from hiniku.tokens import TextTokenizer, Vocabulary, WordSplitter
from hiniku_training.architectures.convolution import WORD_WIDTH

Vectors = NDArray[np.float32]

_MARKS = ("<PAD>", "<UNK>", "<END>", "<END_C>")  # no text gives these, as words are lower case
_WORD = r"\w+(?:'\w+)?|\S"
_FEWEST_USES = 2
_MOST_WORDS = 50_000
_WORDS_TO_READ = 1_000_000
_FEWEST_PASSES, _MOST_PASSES = 3, 20


def word_tokenizer(texts: Sequence[str]) -> TextTokenizer:
    """The words that cleaned texts use more than once. MeCab finds them if any is Japanese."""
    mecab = any(language_of(text) == "ja" for text in texts)
    splitter = pre_tokenizers.Split(Regex(_WORD), "removed", invert=True)
    lower = normalizers.Lowercase()
    counts = Counter(
        word
        for text in (map(WordSplitter(), texts) if mecab else texts)
        for word, _ in splitter.pre_tokenize_str(lower.normalize_str(text))
    )
    words = [word for word, uses in counts.most_common(_MOST_WORDS) if uses >= _FEWEST_USES]
    ids = {word: index for index, word in enumerate(chain(_MARKS, words))}
    model = Tokenizer(models.WordLevel(ids, "<UNK>"))
    model.normalizer, model.pre_tokenizer = lower, splitter
    vocabulary = Vocabulary(
        "words.json", mecab, between=(ids["<END_C>"],), comment_end=ids["<END>"]
    )
    return TextTokenizer(vocabulary, model)


def gensim_options(texts: Sequence[Sequence[int]], seed: int) -> dict[str, int]:
    """More passes over fewer words, on one thread, so that a seed fixes the result."""
    passes = _WORDS_TO_READ // max(1, sum(map(len, texts)))
    epochs = min(_MOST_PASSES, max(_FEWEST_PASSES, passes))
    return {"epochs": epochs, "min_count": 1, "workers": 1, "seed": seed}


def table_of(learned: KeyedVectors, rows: int) -> Vectors:
    """Centred vectors of unit length, in the rows that their keys name. Other rows are zero."""
    table = np.zeros((rows, learned.vector_size), np.float32)
    table[list(map(int, learned.index_to_key))] = unit(learned.vectors - learned.vectors.mean(0))
    return table


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return scaled


def word_vectors(tokenizer: TextTokenizer, texts: Sequence[str], seed: int) -> Vectors:
    """A skip-gram vector for each id."""
    ids = tokenizer.whole(texts)
    sentences = [list(map(str, sentence)) for sentence in ids]
    model = Word2Vec(sentences, sg=1, vector_size=WORD_WIDTH, **gensim_options(ids, seed))
    return table_of(model.wv, tokenizer.model.get_vocab_size())
