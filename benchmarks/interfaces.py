"""Every other way in which users call Hiniku, on small and large inputs."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from benchmarks.http_serving import measure_http
from benchmarks.limit import bare_graphs
from benchmarks.timing import run_hiniku, spread
from benchmarks.workloads import Workload
from hiniku import Scorer

_DEPTH = 20
_MILLION = 1_000_000
_EXPLAINED_POSTS = 100

Rows = list[list[str]]


def _write_threads(path: Path, texts: Sequence[str], posts: int, depth: int) -> Path:
    """Threads in which each post answers the one before. Texts repeat if there are too few."""
    with path.open("wb") as file:
        for number in range(posts):
            parent = number - 1 if number % depth else None
            post = {"id": number, "parent_id": parent, "text": texts[number % len(texts)]}
            file.write(msgspec.json.encode(post) + b"\n")
    return path


def _graph_scaling(threads: Workload) -> float:
    """What this machine's second core is worth. Cores that share hardware give less than 2."""
    run_graphs, _ = bare_graphs(Scorer.load(), threads.passages[:3000])

    def seconds(copies: int) -> float:
        started = time.perf_counter()
        with ThreadPoolExecutor(copies) as pool:
            list(pool.map(lambda _: run_graphs(), range(copies)))
        return time.perf_counter() - started

    return 2 * seconds(1) / seconds(2)


def command_rows(threads: Workload, data: Path, folder: Path, repeats: int) -> Rows:
    texts = [passage.text for passage in threads.passages[:5000]]
    deep = _write_threads(folder / "deep.jsonl", texts, len(texts), _DEPTH + 1)
    lone = _write_threads(folder / "lone.jsonl", texts, len(texts), 1)
    whole = (threads.write(folder / "threads.jsonl"), "--shape", threads.shape)
    start_up = [run_hiniku("score", "--text", "Great.").seconds for _ in range(5)]
    depth = [
        run_hiniku("score", deep).cpu_seconds / run_hiniku("score", lone).cpu_seconds
        for _ in range(repeats)
    ]
    one, two = zip(
        *(
            [run_hiniku("score", *whole, "--threads", n).seconds for n in (1, 2)]
            for _ in range(repeats)
        ),
        strict=True,
    )
    million = run_hiniku("score", _write_threads(folder / "big.jsonl", texts, _MILLION, 10))
    evaluation = run_hiniku("evaluate", data / "en/sarc.test.jsonl.gz")
    return [
        ["`hiniku score --text`, seconds", spread(start_up, 2)],
        [
            "`hiniku score` on two cores, posts a second",
            spread([len(threads.records) / seconds for seconds in two]),
        ],
        ["Two cores against one", spread([a / b for a, b in zip(one, two, strict=True)], 2)],
        ["The same for the graphs alone", spread([_graph_scaling(threads) for _ in one], 2)],
        [f"Threads {_DEPTH} deep against lone posts, CPU time", spread(depth, 2)],
        [
            "A million posts (5,000 texts repeated, so mostly thread state)",
            f"{million.seconds:.0f} s, {million.peak_megabytes:.0f} MB",
        ],
        ["`hiniku evaluate` on 6,000 rows, seconds", f"{evaluation.seconds:.1f}"],
    ]


def call_rows(threads: Workload, repeats: int) -> Rows:
    scorer = Scorer.load()
    started = time.perf_counter()
    for passage in threads.passages[:_EXPLAINED_POSTS]:
        scorer.explain(passage.text, passage.chain)
    explained = (time.perf_counter() - started) / _EXPLAINED_POSTS
    runs = [measure_http(threads.passages[:5000]) for _ in range(repeats)]
    return [
        ["`Scorer.explain`, ms a post", f"{explained * 1000:.0f}"],
        [
            "`hiniku serve` with 64 clients, posts a second",
            spread([r.http_posts_per_second for r in runs]),
        ],
        ["The same, % of `Scorer`'s rate", spread([100 * r.share_of_scorer for r in runs])],
        ["A lone request, median ms", spread([r.lone_median_ms for r in runs], 1)],
    ]
