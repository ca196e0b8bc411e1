"""The whole loop on 300 posts of a source that the default model has not seen.

python -m benchmarks.retraining DATA
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from benchmarks.accuracy import CORPORA, measured, unseen_source
from benchmarks.pages import publish
from benchmarks.timing import run_hiniku
from hiniku_training.examples import Example, read_examples
from hiniku_training.judges import load_judge
from hiniku_training.slices import Table

DECISIONS = 300


def _write(path: Path, examples: Sequence[Example]) -> Path:
    rows = [{"text": example.passage.text, "label": example.label} for example in examples]
    path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
    return path


def retraining_table(data: Path, folder: Path) -> Table:
    unseen = unseen_source(data)
    decisions = _write(folder / "decisions.jsonl", unseen[:DECISIONS])
    run, bundle = folder / "run", folder / "bundle"
    steps = {
        "train": (decisions, "--out", run),
        "export": (run, "--out", bundle),
        "evaluate": (decisions, "--model", bundle, "--against", "default", "--margin", 1),
    }
    rows = [
        [f"`hiniku {name}`", f"{run_hiniku(name, *arguments).seconds:.0f} s"]
        for name, arguments in steps.items()
    ]
    judges = load_judge("default"), load_judge(bundle)
    for name, examples in {
        "the rest of Sarcasm V2": unseen[DECISIONS:],
        "the SARC test split": read_examples(data / "en/sarc.test.jsonl.gz"),
        "the Japanese test split": read_examples(CORPORA / "ja.test.jsonl"),
    }.items():
        passages = [example.passage for example in examples]
        before, after = (measured(examples, judge(passages).scores)["auc"] for judge in judges)
        rows.append([f"AUC on {name}", f"{before:.3f} → {after:.3f}"])
    return Table(["Measure", "Value"], rows)


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        publish("retraining.md", "retraining", retraining_table(data, Path(folder)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
