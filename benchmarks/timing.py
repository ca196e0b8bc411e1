"""Clocks, and figures with their spread."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def run_hiniku(*arguments: object) -> Cost:
    """One whole command, start-up included, with its output thrown away."""
    command = [sys.executable, "-m", "hiniku", *map(str, arguments)]
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        # The kernel's own figure for a child starts at its parent's size, so sample the child.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = _peak_megabytes(process.pid) or peak
            time.sleep(0.01)
        process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} exited with {process.returncode}")
    return Cost(time.perf_counter() - started, ended[2].ru_utime + ended[2].ru_stime, peak)


def _peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].partition("kB")[0] or 0) / 1024


def spread(values: Sequence[float], digits: int = 0) -> str:
    """The median, with the lowest and highest."""
    middle, low, high = (f"{pick(values):,.{digits}f}" for pick in (statistics.median, min, max))
    return f"{middle} ({low} to {high})" if len(values) > 1 else middle
