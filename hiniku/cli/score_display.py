"""Scores on standard output: a table for a person, JSON Lines for a program."""

import shutil
import sys
from collections.abc import Iterator, Sequence

import msgspec
import typer

from hiniku.cli.terminal import printable
from hiniku.files.output import Recorder
from hiniku.files.scoring import Listener, Scored
from hiniku.passages import Passage
from hiniku.records import ScoreRecord

_ID_WIDTH = 20
_VERDICT_WIDTH = 9
_LEAST_TEXT_WIDTH = 20


class JsonLines(Listener):
    def __init__(self, record: Recorder) -> None:
        self._record = record
        self._encoder = msgspec.json.Encoder()

    def scored(self, batch: Sequence[Scored]) -> None:
        records = [self._record(placed, result) for placed, result in batch]
        sys.stdout.buffer.write(self._encoder.encode_lines(records))
        sys.stdout.buffer.flush()


class Table(Listener):
    """Rows are printed as they come, so the columns' widths are fixed by the first of them."""

    def __init__(self, record: Recorder) -> None:
        self._record = record
        self._id_width = 0

    def scored(self, batch: Sequence[Scored]) -> None:
        lines = []
        if not self._id_width:
            self._id_width = min(max(2, *(len(placed.post.id) for placed, _ in batch)), _ID_WIDTH)
            lines.append(typer.style(self._row("id", "score", "verdict", "text"), bold=True))
        for placed, result in batch:
            lines += self._lines(self._record(placed, result), placed.passage)
        encoding = sys.stdout.encoding
        typer.echo("\n".join(lines).encode(encoding, "replace").decode(encoding))

    def _lines(self, record: ScoreRecord, passage: Passage) -> Iterator[str]:
        if record["skipped"]:
            score, verdict = "", "skipped"
            text = f"({record['skipped'].replace('_', ' ')}) {passage.text}"
        else:
            score, verdict = f"{record['score']:.3f}", "sarcastic" if record["sarcastic"] else "-"
            text = passage.text
        row = self._row(record["id"], score, verdict, text)
        yield typer.style(row, fg="yellow") if record["sarcastic"] else row
        if explanation := record.get("explanation"):
            parts = [(span["effect"], "words", span["text"]) for span in explanation["spans"]]
            parts += [
                (ancestor["effect"], "ancestor", passage.chain[ancestor["index"]])
                for ancestor in explanation["ancestors"]
            ]
            if explanation["topic"] is not None:
                parts.append((explanation["topic"], "topic", passage.topic))
            for effect, kind, part in parts:
                yield typer.style(self._row("", f"{effect:+.3f}", kind, part), dim=True)

    def _row(self, post_id: str, score: str, verdict: str, text: str) -> str:
        if len(post_id) > _ID_WIDTH:  # long ids differ at their ends
            post_id = "…" + post_id[1 - _ID_WIDTH :]
        start = f"{printable(post_id):{self._id_width}}  {score:>6}  {verdict:{_VERDICT_WIDTH}}  "
        width = max(shutil.get_terminal_size().columns - len(start), _LEAST_TEXT_WIDTH)
        return start + _fitted(printable(text), width)


def _fitted(text: str, width: int) -> str:
    from rich.cells import cell_len, set_cell_size

    return text if cell_len(text[: width + 1]) <= width else set_cell_size(text, width - 1) + "…"
