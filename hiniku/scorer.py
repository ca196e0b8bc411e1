"""Score texts with a bundle. Files, HTTP and Kafka all end up here."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from hiniku.bundle import Bundle
from hiniku.bundle_address import ModelAddress, open_bundle
from hiniku.calibration import Threshold, sigmoid
from hiniku.cleaning import MAX_CHARACTERS
from hiniku.cpu import usable_cores
from hiniku.errors import BundleError, HinikuError, RecordError
from hiniku.language import Language, language_of
from hiniku.passages import Passage
from hiniku.reading import Reader
from hiniku.runners import FlowRunner, Runner, WholeRunner

if TYPE_CHECKING:
    from hiniku.explanation import Explanation

log = logging.getLogger(__name__)

CACHE_SIZE = 20_000
_PASSAGES_AT_ONCE = 2048
_SCORE_DIGITS = 6
_EXAMPLE_TOLERANCE = 0.02  # CPUs round differently; a saturated int8 sum is off by far more


class Result(msgspec.Struct, gc=False):
    """What the model says of one passage."""

    score: float | None
    """The calibrated probability of sarcasm; None when skipped."""
    sarcastic: bool | None
    """Whether the score reaches the threshold; None when skipped."""
    skipped: Literal["no_text", "unsupported_script"] | None
    truncated: bool
    """Whether the post, or a text of its context, was longer than the model reads."""
    ancestors: int
    """How many posts of the chain were used."""
    topic: bool
    """Whether a topic was used."""
    language: Language
    logit: float | None
    """The model's output before calibration."""


class Scorer:
    """A loaded model. Threads may share it."""

    def __init__(
        self,
        bundle: Bundle,
        *,
        threshold: Threshold = "high-precision",
        base_rate: float = 0.5,
        threads: int | None = None,
        cache_size: int = CACHE_SIZE,
    ) -> None:
        if threads is not None and threads < 1:
            raise HinikuError(f"the thread count is {threads}: give 1 or more")
        manifest = bundle.manifest
        self.bundle = bundle
        self.model_id = bundle.model_id
        self.max_ancestors = manifest.reading.max_ancestors
        self.threads = threads or usable_cores()
        self.calibration = {
            language: calibration.at_base_rate(base_rate)
            for language, calibration in manifest.calibration.items()
        }
        self.thresholds = {language: c.cut(threshold) for language, c in self.calibration.items()}
        self.reader = Reader.load(manifest.reading, bundle.folder)
        self.runner: Runner = (
            FlowRunner(bundle, self.reader, self.threads, cache_size)
            if manifest.reading.layout == "flow"
            else WholeRunner(bundle, self.reader, self.threads)
        )
        self._check_examples()
        log.info("loaded %s, using %d threads", self.model_id, self.threads)

    @classmethod
    def load(
        cls,
        model: ModelAddress = None,
        *,
        threshold: Threshold = "high-precision",
        base_rate: float = 0.5,
        threads: int | None = None,
        cache_size: int = CACHE_SIZE,
    ) -> "Scorer":
        """Load the default model, a bundle folder, or an `hf://` or `s3://` address.

        `threshold` decides `sarcastic`. `base_rate` is the share of sarcasm in your feed.
        `threads` defaults to the cores that this process may use. `cache_size` counts texts.
        """
        return cls(
            open_bundle(model),
            threshold=threshold,
            base_rate=base_rate,
            threads=threads,
            cache_size=cache_size,
        )

    def score(
        self,
        text: str,
        chain: Sequence[str] | None = None,
        topic: str | None = None,
        author: str | None = None,
        community: str | None = None,
    ) -> Result:
        """Score one text. `chain` holds the posts above it, oldest first, without the root."""
        fields = {"chain": chain, "topic": topic, "author": author, "community": community}
        return self.score_many([{"text": text, **fields}])[0]

    def score_many(self, items: Iterable[Mapping[str, Any] | Passage]) -> list[Result]:
        """Score mappings with the fields that `score` takes. Results keep their order."""
        passages = (
            item if isinstance(item, Passage) else to_passage(item, position)
            for position, item in enumerate(items)
        )
        results: list[Result] = []
        while chunk := list(islice(passages, _PASSAGES_AT_ONCE)):
            results += self._score_chunk(chunk)
        return results

    def explain(
        self,
        text: str,
        chain: Sequence[str] | None = None,
        topic: str | None = None,
        author: str | None = None,
        community: str | None = None,
    ) -> "Explanation":
        """The spans of the text, and the ancestors, whose removal moves the score most."""
        from hiniku.explanation import explain

        fields = {"chain": chain, "topic": topic, "author": author, "community": community}
        return explain(self, to_passage({"text": text, **fields}, 0))

    def _score_chunk(self, passages: list[Passage]) -> list[Result]:
        results: list[Result] = []
        judged: list[tuple[Result, Passage]] = []
        for raw, passage in zip(passages, self.reader.prepare_many(passages), strict=True):
            language = language_of(passage.text)
            used = len(passage.chain), passage.topic is not None
            result = Result(None, None, None, len(raw.text) > MAX_CHARACTERS, *used, language, None)
            if not passage.text:
                result.skipped = "no_text"
            elif language not in self.calibration:
                result.skipped = "unsupported_script"
            else:
                judged.append((result, passage))
            results.append(result)
        if judged:
            logits, cuts = self.runner.run([passage for _, passage in judged])
            for (result, _), logit, cut in zip(judged, logits, cuts, strict=True):
                score = self.calibration[result.language].score(logit)
                result.logit = logit
                result.score = round(score, _SCORE_DIGITS)
                result.sarcastic = score >= self.thresholds[result.language]
                result.truncated |= cut
        return results

    def _check_examples(self) -> None:
        examples = self.bundle.manifest.examples
        if not examples:
            return
        prepared = self.reader.prepare_many([example.passage for example in examples])
        rows, (logits, _) = self.reader.rows(prepared), self.runner.run(prepared)
        for example, (row, _), logit in zip(examples, rows, logits, strict=True):
            drift = abs(sigmoid(logit) - sigmoid(example.logit))
            if row != example.inputs or not drift <= _EXAMPLE_TOLERANCE:
                raise BundleError(
                    f"the bundle {self.bundle.folder} does not reproduce its stored "
                    f"{'score' if row == example.inputs else 'token ids'} for "
                    f"{example.passage.text!r} on this machine: export it again"
                )
        self.runner.cache_hits = self.runner.cache_misses = 0


class _Item(msgspec.Struct):
    text: str | None
    chain: list[str | None] | None = None
    topic: str | None = None
    author: str | int | None = None
    community: str | int | None = None


def to_passage(item: Mapping[str, Any], position: int) -> Passage:
    """Check the types of a caller's mapping. Fields that a passage lacks are ignored."""
    try:
        given = msgspec.convert(item, _Item)
    except msgspec.ValidationError as error:
        raise RecordError("wrong_type", f"item {position} is no passage: {error}") from error
    author, community = (None if x is None else str(x) for x in (given.author, given.community))
    chain = [text or "" for text in given.chain or ()]
    return Passage(given.text or "", chain, given.topic, author, community)
