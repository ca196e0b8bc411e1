"""The baseline without noise: add model-written sarcastic posts, and as many sincere ones."""

import random
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

from hiniku.cleaning import clean
from hiniku.errors import HinikuError
from hiniku_training.examples import Example
from hiniku_training.mix import Mix, read_source
from hiniku_training.settings import Settings, Source


class Pools(NamedTuple):
    sarcastic: list[Example]
    sincere: list[Example]


def read_pools(settings: Settings) -> Pools:
    """Rows without a label count as what their file was given for."""
    if not settings.generated:
        raise HinikuError("--augment generated needs its sarcastic posts: give --generated FILE")
    written = negatives = read_source(Source(path=settings.generated, assume_label=1), settings)
    if settings.extra_negatives:
        negatives = read_source(Source(path=settings.extra_negatives, assume_label=0), settings)
    pools = Pools([e for e in written if e.label == 1], [e for e in negatives if e.label == 0])
    if not pools.sarcastic:
        raise HinikuError(f"{settings.generated} has no sarcastic row: give another --generated")
    if settings.extra_negatives and not pools.sincere:
        raise HinikuError(f"{settings.extra_negatives} has no sincere row: give another file")
    return pools


def _unseen(pool: Sequence[Example], seen: set[str], rng: random.Random) -> list[Example]:
    fresh = [example for example in pool if clean(example.passage.text) not in seen]
    return rng.sample(fresh, len(fresh))


def generated_examples(pools: Pools, mix: Mix, settings: Settings) -> list[Example]:
    """Posts that the mix lacks. Where sincere ones run out, those of the mix come again."""
    rng = random.Random(settings.seed)
    seen = {clean(example.passage.text) for example in mix.train + mix.dev + mix.test}
    own_sincere = [example for example in mix.train if (example.label or 0) <= 0.5]
    wanted = settings.generated_rows or len(mix.train) - len(own_sincere)
    sarcastic = _unseen(pools.sarcastic, seen, rng)[:wanted]
    if not sarcastic:
        raise HinikuError(f"{settings.generated} has no sarcastic post that the data lacks")
    sincere = _unseen(pools.sincere, seen, rng)[: len(sarcastic)]
    return [*sarcastic, *sincere, *islice(cycle(own_sincere), len(sarcastic) - len(sincere))]
