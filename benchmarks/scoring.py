"""`hiniku score` beside its peers and its own limit, in posts per CPU-second."""

import random
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchmarks.accuracy import trained_tfidf
from benchmarks.limit import bare_graphs, int8_peak
from benchmarks.peers import transformers_pipeline, tuned_onnx
from benchmarks.timing import cpu_seconds, run_hiniku, spread
from benchmarks.workloads import Workload
from hiniku import Scorer
from hiniku_training.slices import Table

HINIKU = "hiniku score"
GRAPH = "Hiniku's graphs alone"
LARGE = "Large model, int8, tuned"
TFIDF = "TF-IDF and a linear model"
_TUNING_POSTS, _PEER_POSTS, _PIPELINE_POSTS, _TFIDF_POSTS = 40, 200, 30, 3000

Rates = dict[str, list[float]]


def command_rate(workload: Workload, folder: Path) -> float:
    file = workload.write(folder / "posts.jsonl")
    cost = run_hiniku("score", file, "--shape", workload.shape, "--threads", 1)
    return len(workload.records) / cost.cpu_seconds


def graph_rate(workload: Workload) -> float:
    run_graphs, _ = bare_graphs(Scorer.load(), workload.passages)
    return len(workload.passages) / cpu_seconds(run_graphs)


def measure_rates(
    workload: Workload, data: Path, folder: Path, repeats: int
) -> tuple[Rates, float]:
    """Each contender's rate in each round, and the share of the int8 peak that the graphs reach.

    The slow peers get a fresh random sample each round.
    """
    torch.set_num_threads(1)
    scorer, passages, rng = Scorer.load(), workload.passages, random.Random(0)
    _, operations = bare_graphs(scorer, passages)
    both_texts = 2 * scorer.reader.reading.post_tokens
    large, large_cut = tuned_onnx(workload.peer, rng.sample(passages, _TUNING_POSTS), both_texts)
    tfidf = trained_tfidf(data)

    def sampled(score: Callable[..., object], posts: int) -> float:
        return posts / cpu_seconds(partial(score, rng.sample(passages, posts)))

    contenders: dict[str, Callable[[], float]] = {
        HINIKU: partial(command_rate, workload, folder),
        GRAPH: partial(graph_rate, workload),
        LARGE: partial(sampled, large, _PEER_POSTS),
        "The same, cut to Hiniku's token limit": partial(sampled, large_cut, _PEER_POSTS),
        "The same in the transformers pipeline": partial(
            sampled, transformers_pipeline(workload.peer), _PIPELINE_POSTS
        ),
        TFIDF: partial(sampled, lambda ps: tfidf.predict_proba([p.text for p in ps]), _TFIDF_POSTS),
    }
    rounds = [{name: rate() for name, rate in contenders.items()} for _ in range(repeats)]
    rates = {name: [measured[name] for measured in rounds] for name in contenders}
    reached = operations / len(passages) * statistics.median(rates[GRAPH])
    return rates, reached / int8_peak()


def rates_table(measured: dict[str, tuple[Rates, float]]) -> Table:
    def ratio(other: str, style: str) -> list[str]:
        medians = [{n: statistics.median(r[n]) for n in r} for r, _ in measured.values()]
        return [format(median[HINIKU] / median[other], style) for median in medians]

    names = next(iter(measured.values()))[0]
    rows = [[name, *(spread(rates[name]) for rates, _ in measured.values())] for name in names]
    rows += [
        ["Times the tuned large model", *ratio(LARGE, ".1f")],
        ["Share of the graphs alone", *ratio(GRAPH, ".0%")],
        ["The graphs' share of the core's int8 peak", *(f"{s:.0%}" for _, s in measured.values())],
    ]
    return Table(["Posts per CPU-second", *measured], rows)
