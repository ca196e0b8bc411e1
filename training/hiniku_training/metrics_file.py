"""The `metrics.json` that training, export and the gate leave for a scheduler."""

from pathlib import Path

import msgspec

METRICS_FILE = "metrics.json"


def write_metrics(metrics: msgspec.Struct, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.format(msgspec.json.encode(metrics)) + b"\n")
