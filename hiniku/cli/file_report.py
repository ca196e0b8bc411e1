"""What a command that reads a file says on standard error: rejects, progress and a count."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from typing import Self, get_args

import typer

from hiniku.cli.terminal import printable
from hiniku.files import Entry, Feed
from hiniku.files.scoring import Ending, Listener, Scored

_REDRAW_SECONDS = 0.5
_LOG_SECONDS = 30
_CLEAR_LINE = "\r\x1b[K"


class FileReport(Listener):
    """Progress is one changing line at a terminal, and a line now and then in a log."""

    def __init__(self, feed: Feed, counts: Counter[Ending]) -> None:
        self._feed, self._counts = feed, counts
        self._at_terminal = sys.stderr.isatty()
        self._interval = _REDRAW_SECONDS if self._at_terminal else _LOG_SECONDS
        self._started = time.monotonic()
        self._due = self._started + self._interval
        self._number = self._read = 0
        self._drawn = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._clear()

    def read(self, entry: Entry) -> None:
        self._number = entry.number
        self._read += 1
        if time.monotonic() > self._due:
            self.draw()

    def unscored(self, number: int, ending: Ending, reason: str) -> None:
        if ending == "rejected":
            self._say(f"hiniku: {self._feed.place(number)}: {reason}")

    def scored(self, batch: Sequence[Scored]) -> None:
        if sys.stdout.isatty():
            self._clear()  # scores are about to be printed there
        elif time.monotonic() > self._due:
            self.draw()

    def draw(self) -> None:
        now = time.monotonic()
        self._due = now + self._interval
        done = self._counts.total()
        line = f"{self._read:,} records read, {done:,} done"
        # Replies that wait for a parent are read, but not yet done.
        if share := (self._feed.share_read(self._number) or 0) * done / self._read:
            minutes, seconds = divmod(round((now - self._started) * (1 - share) / share), 60)
            line += f", {share:.0%}, about {minutes}:{seconds:02} left"
        self._drawn = self._at_terminal
        typer.echo(_CLEAR_LINE + line if self._drawn else line, err=True, nl=not self._drawn)

    def summarise(self) -> None:
        total = self._counts.total()
        endings = ", ".join(f"{self._counts[ending]:,} {ending}" for ending in get_args(Ending))
        self._say(f"{total:,} record{'' if total == 1 else 's'}: {endings}")

    def _say(self, message: str) -> None:
        self._clear()
        typer.echo(printable(message), err=True)

    def _clear(self) -> None:
        if self._drawn:
            typer.echo(_CLEAR_LINE, err=True, nl=False)
            self._drawn = False
