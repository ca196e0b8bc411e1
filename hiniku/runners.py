"""Run a bundle's ONNX graphs on prepared passages."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from hiniku.batching import length_batches
from hiniku.bundle import ENCODER_FILE, HEAD_FILE, MODEL_FILE, Bundle
from hiniku.passages import Passage, lineage
from hiniku.reading import Reader, pad, row_length, stack
from hiniku.recent import RecentCache

BATCH_TOKENS = 768
"""Padded tokens in one call of a graph. Larger batches fall out of the CPU's cache."""
CALL_TOKENS = 24
"""A call of the default encoder costs about as much as this many tokens."""

Floats = NDArray[np.float32]
Feed = dict[str, NDArray[np.int64] | Floats]


class Graph:
    """One ONNX file. Each call uses one core, so calls scale by running side by side."""

    def __init__(self, model: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it keeps a plan for every shape ever seen
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._inputs = [graph_input.name for graph_input in self._session.get_inputs()]

    def __call__(self, feed: Feed) -> Floats:
        return self.outputs(feed)[0]

    def outputs(self, feed: Feed, names: list[str] | None = None) -> list[Floats]:
        outputs: list[Floats] = self._session.run(
            names, {name: feed[name] for name in self._inputs}
        )
        return outputs


class Runner:
    """Logits for prepared passages, each with whether any of its texts was cut."""

    def __init__(self, reader: Reader, threads: int) -> None:
        self.reader = reader
        self.cache_hits = 0
        self.cache_misses = 0
        self._pool = ThreadPoolExecutor(threads, "hiniku-model") if threads > 1 else None

    def run(self, passages: Sequence[Passage]) -> tuple[list[float], list[bool]]:
        raise NotImplementedError

    def _in_batches(self, lengths: list[int], run: Callable[[list[int]], Floats]) -> Floats:
        """Call `run` on batches of like length; its rows come back in the first order."""
        batches = length_batches(lengths, BATCH_TOKENS, CALL_TOKENS)
        spread = self._pool.map if self._pool and len(batches) > 1 else map
        outputs = np.concatenate(list(spread(run, batches)))
        return outputs[np.concatenate(batches).argsort()]


class WholeRunner(Runner):
    """For models that read a passage in one graph."""

    def __init__(self, bundle: Bundle, reader: Reader, threads: int) -> None:
        super().__init__(reader, threads)
        self._model = Graph(bundle.folder / MODEL_FILE)

    def run(self, passages: Sequence[Passage]) -> tuple[list[float], list[bool]]:
        rows, cuts = zip(*self.reader.rows(passages), strict=True)
        logits = self._in_batches(
            [row_length(row) for row in rows],
            lambda batch: self._model({**stack([rows[index] for index in batch])}),
        )
        return logits.tolist(), list(cuts)


class FlowRunner(Runner):
    """Encodes each text once, and reuses its vector wherever it turns up as context."""

    def __init__(self, bundle: Bundle, reader: Reader, threads: int, cache_size: int) -> None:
        super().__init__(reader, threads)
        self._encoder = Graph(bundle.folder / ENCODER_FILE)
        self._head = Graph(bundle.folder / HEAD_FILE)
        # Keyed by hash, so that the cache holds no text.
        self._cache = RecentCache[int, tuple[bytes, bool]](cache_size)

    def run(self, passages: Sequence[Passage]) -> tuple[list[float], list[bool]]:
        numbers: dict[str, int] = {}
        paths, _ = pad(
            [
                [numbers.setdefault(t, len(numbers) + 1) for t in (p.text, *lineage(p)[::-1])] + [0]
                for p in passages
            ]
        )
        vectors, cuts = self._vectors(list(numbers))
        self.cache_hits += int(np.count_nonzero(paths)) - len(numbers)
        deep = paths[:, 2:].any(1)
        above = paths[deep, 2:]
        earlier = np.zeros((len(paths), vectors.shape[1]), np.float32)
        earlier[deep] = vectors[above].sum(1) / (above > 0).sum(1, np.float32, keepdims=True)
        feed: Feed = {
            "post": vectors[paths[:, 0]],
            "parent": vectors[paths[:, 1]],
            "earlier": earlier,
        }
        if identities := self.reader.identities:
            feed |= stack([identities.row(passage) for passage in passages])
        return self._head(feed).tolist(), cuts[paths].max(1).tolist()

    def _vectors(self, texts: list[str]) -> tuple[Floats, NDArray[np.bool_]]:
        """The texts' vectors and cut marks from row 1; row 0 stands for no text."""
        known = {text: found for text in texts if (found := self._cache.get(hash(text)))}
        new = [text for text in texts if text not in known]
        self.cache_hits += len(known)
        self.cache_misses += len(new)
        if new:
            for text, encoding in zip(new, self._encode(new), strict=True):
                known[text] = self._cache[hash(text)] = encoding
        vectors, cuts = zip(*map(known.__getitem__, texts), strict=True)
        matrix = np.frombuffer(b"".join((bytes(len(vectors[0])), *vectors)), np.float32)
        return matrix.reshape(len(texts) + 1, -1), np.array((False, *cuts))

    def _encode(self, texts: list[str]) -> list[tuple[bytes, bool]]:
        pieces = self.reader.pieces
        starts = pieces.starts(texts, self.reader.reading.post_tokens)
        sequences = [pieces.wrap(ids) for ids, _ in starts]

        def encode_batch(batch: list[int]) -> Floats:
            ids, mask = pad([sequences[index] for index in batch])
            return self._encoder({"text_ids": ids, "text_mask": mask})

        vectors = self._in_batches(list(map(len, sequences)), encode_batch)
        return [(vector.tobytes(), cut) for vector, (_, cut) in zip(vectors, starts, strict=True)]
