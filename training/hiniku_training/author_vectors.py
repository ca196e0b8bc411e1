"""Build author and discourse vectors. They come from passages, which hold no label."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument

from hiniku.cleaning import clean
from hiniku.errors import HinikuError
from hiniku.identities import Identities, identity_key
from hiniku.passages import Passage
from hiniku_training.architectures.authors import IDENTITY_WIDTH
from hiniku_training.word_vectors import (
    Vectors,
    gensim_options,
    table_of,
    unit,
    word_tokenizer,
    word_vectors,
)

_FEWEST_POSTS = 2  # the vector of a single post would describe that post, not its author
_RIDGE = 0.1

Posts = list[list[int]]


class AuthorTables(NamedTuple):
    """Vectors for the rows that `identities` counts from 1."""

    identities: Identities
    authors: Vectors
    communities: Vectors


def _whitener(view: Vectors) -> Vectors:
    variances, axes = np.linalg.eigh(view.T @ view / len(view))
    whitener: Vectors = axes / np.sqrt(variances.clip(0) + _RIDGE * variances.mean() + 1e-9)
    return whitener


def canonical_views(first: Vectors, second: Vectors) -> tuple[Vectors, Vectors]:
    """Canonical correlation analysis: both views along the directions in which they agree most.

    A ridge keeps it defined when there are fewer rows than columns.
    """
    left, right = (v @ _whitener(v) for v in (first - first.mean(0), second - second.mean(0)))
    left_axes, _, right_axes = np.linalg.svd(left.T @ right, full_matrices=False)
    return left @ left_axes, right @ right_axes.T


def _group(names: Sequence[str | None], posts: Posts, salt: str) -> dict[str, Posts]:
    groups: dict[str, Posts] = defaultdict(list)
    for name, post in zip(names, posts, strict=True):
        if name and post:
            groups[identity_key(salt, name)].append(post)
    return {key: groups[key] for key in sorted(groups) if len(groups[key]) >= _FEWEST_POSTS}


def _paragraph_vectors(groups: Sequence[Posts], seed: int) -> Vectors:
    if not groups:
        return np.zeros((0, IDENTITY_WIDTH), np.float32)
    documents = [
        TaggedDocument(list(map(str, post)), [row])
        for row, posts in enumerate(groups)
        for post in posts
    ]
    options = gensim_options([post for posts in groups for post in posts], seed)
    model = Doc2Vec(documents, dm=0, vector_size=IDENTITY_WIDTH, **options)
    return table_of(model.dv, len(groups))


def build_author_tables(passages: Sequence[Passage], seed: int) -> AuthorTables:
    """An author's style is a paragraph vector. In place of CASCADE's personality, the second
    view is the mean of the author's sentence vectors, each the mean of its word vectors."""
    texts = [clean(passage.text) for passage in passages]
    tokenizer = word_tokenizer(texts)
    posts = tokenizer.whole(texts)
    salt = hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]
    authors = _group([passage.author for passage in passages], posts, salt)
    communities = _group([passage.community for passage in passages], posts, salt)
    if not authors and not communities:
        raise HinikuError(
            f"no author or community has {_FEWEST_POSTS} training posts: name their columns with "
            "--field author=NAME and --field community=NAME, or leave out --author-vectors"
        )
    style = _paragraph_vectors(list(authors.values()), seed)
    if authors:
        words = word_vectors(tokenizer, texts, seed)
        content = [np.mean([words[p].mean(0) for p in own], 0) for own in authors.values()]
        style = unit(np.add(*canonical_views(style, np.array(content))))
    rows = ({key: row for row, key in enumerate(keys, 1)} for keys in (authors, communities))
    discourse = _paragraph_vectors(list(communities.values()), seed)
    return AuthorTables(Identities(salt, *rows), style, discourse)
