"""The long runs on Apache Kafka: faults, a takeover, large state, large input and a soak.

    python -m benchmarks.chaos [faults] [takeover] [restart] [scale] [soak]

Prints each run's figures, and exits 1 if any misses its target.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from benchmarks.chaos_faults import measure_takeover, run_faults
from benchmarks.chaos_state import measure_restart, measure_scale, soak
from tools.kafka.broker import Broker

PROMPT_CLEANING = {
    "log.retention.check.interval.ms": 1000,
    "log.initial.task.delay.ms": 1000,
    "log.segment.delete.delay.ms": 100,
    "log.cleaner.backoff.ms": 500,
}
"""A broker's defaults look for expired records only every five minutes."""

Checks = tuple[object, dict[str, bool]]


def _faults(broker: Broker, folder: Path) -> Checks:
    figures = run_faults(broker, folder, 200_000, 20)
    return figures, {
        "none lost": figures.scores.lost == 0,
        "99.9% the same": figures.scores.different <= figures.scores.posts / 1000,
        "lag returns to 0": figures.lag == 0,
    }


def _takeover(broker: Broker, folder: Path) -> Checks:
    seconds = measure_takeover(broker, folder)
    return {"seconds": seconds}, {"within 15 s": seconds <= 15}


def _restart(broker: Broker, folder: Path) -> Checks:
    figures = measure_restart(broker, folder, 2_000_000)
    slowest = max(figures.restart_seconds, figures.restart_after_kill_seconds)
    return figures, {"scoring within 15 s": slowest <= 15}


def _scale(broker: Broker, folder: Path) -> Checks:
    costs = measure_scale(broker, folder)
    usual = costs["usual"]
    return costs, {
        f"{name}: no faster than the input": cost.cpu_seconds <= 10 * usual.cpu_seconds
        and cost.peak_megabytes <= 10 * usual.peak_megabytes
        for name, cost in costs.items()
        if cost is not usual
    }


def _soak(broker: Broker, folder: Path) -> Checks:
    figures = soak(broker, folder, seconds=20 * 60, expiry=60)

    def levels_off(series: list[int], slack: float) -> bool:
        """Steady growth would put the last three tenths at nearly twice the middle three."""
        return sum(series[-3:]) <= sum(series[3:6]) * slack

    return figures, {
        "memory levels off": levels_off(figures.memory_megabytes, 1.1),
        "state levels off": levels_off(figures.state_megabytes, 1.4),
        "changelogs level off": levels_off(figures.changelog_megabytes, 1.4),
        "under 600 MB": figures.peak_megabytes < 600,
    }


RUNS: dict[str, Callable[[Broker, Path], Checks]] = {
    "faults": _faults,
    "takeover": _takeover,
    "restart": _restart,
    "scale": _scale,
    "soak": _soak,
}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("runs", nargs="*", help=f"any of {', '.join(RUNS)}; default: all")
    missed = False
    for name in arguments.parse_args().runs or RUNS:
        with (
            tempfile.TemporaryDirectory(prefix="hiniku-chaos-") as folder,
            Broker(Path(folder, "kafka"), config=PROMPT_CLEANING) as broker,
        ):
            figures, checks = RUNS[name](broker, Path(folder))
        print(name, msgspec.json.encode(figures).decode())
        for check, passed in checks.items():
            print(f"  {'ok    ' if passed else 'MISSED'} {check}", flush=True)
            missed |= not passed
    sys.exit(missed)


if __name__ == "__main__":
    main()
