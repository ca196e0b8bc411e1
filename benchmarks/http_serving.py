"""`hiniku serve` against `Scorer` in process: the rate with many clients, and a lone request.

    python -m benchmarks.http_serving POSTS.jsonl.gz

The file holds examples with `text`, and `chain` and `topic` if any. The clients run on this
machine, so the server shares its cores with them.
"""

import argparse
import asyncio
import gzip
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from hiniku import Passage, Scorer
from hiniku.scorer import to_passage

CLIENTS = 64
WARM_UP_POSTS = 100
LONE_REQUESTS = 200
_CONTENT_LENGTH = re.compile(rb"Content-Length: (\d+)")


class Server(NamedTuple):
    url: str
    process: subprocess.Popen[str]


class HttpFigures(msgspec.Struct):
    scorer_posts_per_second: float
    http_posts_per_second: float
    """With 64 clients, each sending one post a request."""
    share_of_scorer: float
    cpu_share_of_scorer: float
    """The same ratio in posts per CPU-second, which other work on the machine disturbs less."""
    lone_median_ms: float
    lone_p99_ms: float


@contextmanager
def running_server(*options: str) -> Iterator[Server]:
    """A real `hiniku serve` on a free port, stopped at the end."""
    command = [sys.executable, "-m", "hiniku", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            line = process.stderr.readline()
            if not line.startswith("Serving"):
                raise RuntimeError(f"the server did not start: {line}")
            yield Server(line.split()[-1], process)
        finally:
            process.terminate()


async def _send(url: str, passages: Sequence[Passage], clients: int) -> list[float]:
    """Each request's seconds. Bare sockets, as an HTTP client costs as much as the server."""
    address = urlsplit(url)
    head = b"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s"
    requests = (head % (len(body), body) for body in map(msgspec.json.encode, passages))
    seconds: list[float] = []

    async def client() -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for request in requests:
            started = time.perf_counter()
            writer.write(request)
            headers = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(_CONTENT_LENGTH.findall(headers)[0]))
            if not headers.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"the server refused a post: {body.decode()}")
            seconds.append(time.perf_counter() - started)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return seconds


def _cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_http(passages: Sequence[Passage], model: str = "default") -> HttpFigures:
    """One run. Both sides start with an empty cache, and see each passage once."""
    kept_apart = WARM_UP_POSTS + LONE_REQUESTS
    warm_up, lone = passages[:WARM_UP_POSTS], passages[WARM_UP_POSTS:kept_apart]
    load = passages[kept_apart:]

    scorer = Scorer.load(model)
    scorer.score_many(warm_up)
    started, cpu_started = time.perf_counter(), time.process_time()
    scorer.score_many(load)
    scorer_seconds, scorer_cpu = time.perf_counter() - started, time.process_time() - cpu_started

    with running_server("--model", model) as server:
        asyncio.run(_send(server.url, warm_up, CLIENTS))
        started, cpu_started = time.perf_counter(), _cpu_seconds(server)
        asyncio.run(_send(server.url, load, CLIENTS))
        http_seconds, http_cpu = time.perf_counter() - started, _cpu_seconds(server) - cpu_started
        lone_seconds = asyncio.run(_send(server.url, lone, 1))

    return HttpFigures(
        scorer_posts_per_second=len(load) / scorer_seconds,
        http_posts_per_second=len(load) / http_seconds,
        share_of_scorer=scorer_seconds / http_seconds,
        cpu_share_of_scorer=scorer_cpu / http_cpu,
        lone_median_ms=statistics.median(lone_seconds) * 1000,
        lone_p99_ms=statistics.quantiles(lone_seconds, n=100)[-1] * 1000,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--posts", type=int, default=6000)
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    with gzip.open(arguments.file) as lines:
        items = map(msgspec.json.decode, islice(lines, arguments.posts))
        passages = [to_passage(item, position) for position, item in enumerate(items)]
    for name, figure in msgspec.structs.asdict(measure_http(passages, arguments.model)).items():
        print(f"{name:<26}{figure:>10.2f}")


if __name__ == "__main__":
    main()
