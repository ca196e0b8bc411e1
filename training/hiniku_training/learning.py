"""Train one method on one mix. Runs that need the same slow step share it."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import torch
from torch import Tensor

from hiniku.errors import HinikuError
from hiniku.passages import Passage
from hiniku.reading import row_length
from hiniku_training.architectures.encoder import encoder_of
from hiniku_training.augmentation import picking
from hiniku_training.augmentation.consistency import Consistency, Copy
from hiniku_training.augmentation.generated import Pools, generated_examples, read_pools
from hiniku_training.augmentation.language_model import Guesses, LanguageModel
from hiniku_training.augmentation.mixing import Mixer
from hiniku_training.averaging import averaging
from hiniku_training.bases import Base, open_base, reshaping, start_model
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.curriculum import Portion, lessons_of, plan
from hiniku_training.examples import Example
from hiniku_training.loop import Objective, fit
from hiniku_training.mix import Mix
from hiniku_training.ngram_fitting import fit_ngrams, silence_ngrams
from hiniku_training.rehearsal import rehearsal_portion
from hiniku_training.settings import NOISY, Settings, without_augmentation

Value = TypeVar("Value")


class Learned(NamedTuple):
    checkpoint: Checkpoint
    added: list[Example]
    """The rows that `generated` brought."""
    picks: dict[str, Tensor]
    """For each training text, which of its tokens got noise."""

    @property
    def picked_share(self) -> float | None:
        flags = list(self.picks.values())
        return round(float(torch.cat(flags).float().mean()), 4) if flags else None


class Learner:
    """Call `check` before reading any data; it refuses what `learn` could not finish."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}
        self._plain: tuple[Settings, Mix, Checkpoint] | None = None

    def _once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._kept:
            self._kept[key] = make()
        value: Value = self._kept[key]
        return value

    def base(self, settings: Settings) -> Base:
        key = (settings.base, *settings.average_with, settings.architecture, *reshaping(settings))
        return self._once(key, lambda: open_base(settings))

    def pools(self, settings: Settings) -> Pools:
        key = ("pools", settings.generated, settings.extra_negatives)
        return self._once(key, lambda: read_pools(settings))

    def _language_model(self, settings: Settings) -> LanguageModel:
        base = self.base(settings)
        encoder, name = base.encoder, settings.language_model or base.origin.base
        if encoder is None:
            raise HinikuError(
                f"--augment {settings.augment} puts noise into an encoder, and "
                f"{base.architecture} has none: choose flow, bert, sbert or mtdnn"
            )
        if settings.augment == "attention":
            picking.parse_layers(settings.attention_layers, encoder.layers)
        return self._once((name, settings.base), lambda: LanguageModel(name, encoder.pieces))

    def check(self, settings: Settings) -> None:
        self.base(settings)
        if settings.augment in NOISY:
            self._language_model(settings)
        elif settings.augment == "generated":
            self.pools(settings)

    def start(self, settings: Settings, mix: Mix) -> Checkpoint:
        return start_model(self.base(settings), settings, mix.passages)

    def _attention(
        self, settings: Settings, mix: Mix, passages: list[Passage], folder: Path
    ) -> list[Tensor]:
        """From the classifier that the same settings give without augmentation."""
        plain = without_augmentation(settings)
        if not self._plain or self._plain[0] != plain or self._plain[1] is not mix:
            self.learn(self.start(plain, mix), plain, mix, folder / "first")
        assert self._plain
        return picking.attention_maps(self._plain[2], passages)

    def _guesses(
        self, checkpoint: Checkpoint, settings: Settings, posts: list[list[int]]
    ) -> list[Guesses]:
        model, pieces = self._language_model(settings), checkpoint.reader.pieces
        key = (model, settings.vocabulary_size, msgspec.json.encode(posts))
        return self._once(key, lambda: model.guess(pieces, posts))

    def _noise(
        self, checkpoint: Checkpoint, settings: Settings, mix: Mix, folder: Path
    ) -> tuple[dict[str, Tensor], dict[str, Copy]]:
        """Each training text's picked tokens, and its one copy."""
        passages = list({example.passage.text: example.passage for example in mix.train}.values())
        posts = picking.post_tokens(checkpoint, passages)
        generator = torch.Generator().manual_seed(settings.seed)
        if settings.augment == "attention":
            maps = self._attention(settings, mix, passages, folder)
            flags = [picking.unattended(attention, settings) for attention in maps]
        else:
            flags = [picking.unguided(len(post), settings, generator) for post in posts]
        encoder = encoder_of(checkpoint.model)
        assert encoder
        mixer = Mixer(encoder.table.weight, settings.noise, settings.noise_scale)
        picks = {passage.text: picked for passage, picked in zip(passages, flags, strict=True)}
        copies = {}
        for text, guesses in zip(picks, self._guesses(checkpoint, settings, posts), strict=True):
            at = picks[text].nonzero().flatten()
            places = at + picking.post_start(checkpoint, len(picks[text]))
            embeddings = mixer(Guesses(*(part[at] for part in guesses)), generator)
            copies[text] = Copy(places.tolist(), embeddings)
        return picks, copies

    def learn(self, checkpoint: Checkpoint, settings: Settings, mix: Mix, folder: Path) -> Learned:
        """Train a started model in place. A stopped run resumes from `folder`."""
        portions, added = list(mix.portions), []
        picks: dict[str, Tensor] = {}
        objective = Objective(checkpoint.model)
        if settings.augment == "generated":
            added = generated_examples(self.pools(settings), mix, settings)
            portions.append(Portion(added))
        elif settings.augment in NOISY:
            picks, copies = self._noise(checkpoint, settings, mix, folder)
            objective = Consistency(checkpoint.model, copies)
        if checkpoint.origin.rehearsal and not settings.rehearsal:
            portions.append(rehearsal_portion(checkpoint, len(mix.train)))
        dev = sorted(lessons_of(mix.dev, checkpoint), key=lambda lesson: row_length(lesson.row))
        if settings.ngram_weight is not None:
            silence_ngrams(checkpoint)
        with averaging(checkpoint.model, settings.base_share):
            fit(objective, plan(portions, checkpoint, settings), dev, settings, folder)
        if settings.ngram_weight:
            fit_ngrams(checkpoint, mix.train + added, settings.ngram_weight)
        if settings.augment == "none":
            self._plain = (without_augmentation(settings), mix, checkpoint)
        return Learned(checkpoint, added, picks)
