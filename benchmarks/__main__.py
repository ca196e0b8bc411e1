"""Measure everything side by side, and write the figures into docs/benchmarks.md.

python -m benchmarks DATA [--repeats N] [--only PART]
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import accuracy, chart, interfaces, scoring, worker, workloads
from benchmarks.pages import publish
from benchmarks.timing import spread
from benchmarks.training_speed import training_rows
from hiniku_training.examples import read_examples
from hiniku_training.judges import load_judge
from hiniku_training.slices import Table

PAGE = "benchmarks.md"


def peers(data: Path, folder: Path, repeats: int) -> None:
    loads = workloads.reddit_threads(data), workloads.tweets(data), workloads.japanese(data)
    measured = {load.name: scoring.measure_rates(load, data, folder, repeats) for load in loads}
    publish(PAGE, "peers", scoring.rates_table(measured))
    rates, _ = measured[loads[0].name]
    test = read_examples(data / "en/sarc.test.jsonl.gz")
    contenders = {
        "Hiniku": (scoring.HINIKU, load_judge("default")([e.passage for e in test]).scores),
        "RoBERTa-base, int8": (scoring.LARGE, accuracy.saved_teacher_scores(test)),
        "TF-IDF": (scoring.TFIDF, accuracy.tfidf_scores(data, test)),
    }
    chart.draw(
        {
            name: (statistics.median(rates[row]), accuracy.measured(test, scores)["auc"])
            for name, (row, scores) in contenders.items()
        }
    )


def kafka(data: Path, folder: Path, repeats: int) -> None:
    threads = workloads.reddit_threads(data)
    runs, commands, graphs = [], [], []
    for _ in range(repeats):
        runs.append(worker.measure(threads.records))
        commands.append(scoring.command_rate(threads, folder))
        graphs.append(scoring.graph_rate(threads))

    def row(name: str, pick: Callable[[worker.WorkerFigures], float], digits: int = 0) -> list[str]:
        return [name, spread([pick(run) for run in runs], digits)]

    def share(name: str, others: list[float]) -> list[str]:
        pairs = zip(runs, others, strict=True)
        return [name, spread([100 * run.one.posts_per_cpu_second / rate for run, rate in pairs])]

    rows = [
        row("The worker, posts per CPU-second", lambda r: r.one.posts_per_cpu_second),
        share("The same, % of `hiniku score`", commands),
        share("The same, % of the graphs alone", graphs),
        row("A plain Faust agent, posts per CPU-second", lambda r: r.peer.posts_per_cpu_second),
        row(
            "The worker against it",
            lambda r: r.one.posts_per_cpu_second / r.peer.posts_per_cpu_second,
            1,
        ),
        row("The worker's peak memory, MB", lambda r: r.one.peak_megabytes),
        row("One worker with one model thread, posts a second", lambda r: r.one.posts_per_second),
        row(
            "Two workers against one", lambda r: r.two.posts_per_second / r.one.posts_per_second, 2
        ),
        row("The broker's share of the CPU then, %", lambda r: 100 * r.two.broker_cpu_share),
        row(
            "Produce to score at half load, one worker, median ms",
            lambda r: r.latency_one.median_ms,
        ),
        row("The same, p99 ms", lambda r: r.latency_one.p99_ms),
        row("The same with two workers, p99 ms", lambda r: r.latency_two.p99_ms),
    ]
    publish(PAGE, "kafka", Table(["Reddit threads on Apache Kafka", "Value"], rows))


def others(data: Path, folder: Path, repeats: int) -> None:
    threads = workloads.reddit_threads(data)
    rows = interfaces.command_rows(threads, data, folder, repeats)
    rows += interfaces.call_rows(threads, repeats) + training_rows(data, folder)
    publish(PAGE, "others", Table(["Measure", "Value"], rows))


def main() -> None:
    parts = {part.__name__: part for part in (peers, kafka, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; see docs/data.md")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    if not (arguments.data / "threads").is_dir():
        parser.error(f"{arguments.data} is no data folder: docs/data.md says what it holds")
    for name in [arguments.only] if arguments.only else parts:
        with tempfile.TemporaryDirectory(prefix="hiniku-bench-") as folder:
            parts[name](arguments.data, Path(folder), arguments.repeats)


if __name__ == "__main__":
    main()
