"""Each thread as a tree, with its scores."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
from rich.console import Console
from rich.text import Text

from hiniku.cli.terminal import printable
from hiniku.posts import Delete, Event, Post
from hiniku.records import ScoreRecord

_SHOWN_CHARACTERS = 300
_DEEPEST_INDENT = 12
_INDENT = 3


class Trees:
    def __init__(self) -> None:
        self._parents: dict[str, str | None] = {}
        self._texts: dict[str, str] = {}
        self._deleted: set[str] = set()
        self._scores: dict[str, ScoreRecord] = {}

    def add_event(self, event: Event) -> None:
        if isinstance(event, Post | Delete):
            self._parents.setdefault(event.id, event.parent_id or event.thread_id)
        if isinstance(event, Delete):
            self._deleted.add(event.id)
        elif isinstance(event, Post):
            text = " / ".join(filter(None, (event.title, event.text)))
            self._texts[event.id] = printable(text[:_SHOWN_CHARACTERS])

    def add_score(self, value: bytes) -> None:
        record = msgspec.json.decode(value)
        self._scores[record["id"]] = record

    def show(self) -> None:
        console = Console(highlight=False)
        console.print(f"{'score':17}post", style="bold")
        for line in self.lines():
            console.print(line, no_wrap=True, overflow="ellipsis")

    def lines(self) -> Iterator[Text]:
        children: dict[str | None, list[str]] = defaultdict(list)
        for name, parent in self._parents.items():
            children[parent if parent != name else None].append(name)
        unseen = [parent for parent in children if parent and parent not in self._parents]
        shown: set[str] = set()
        for top in *children[None], *unseen, *self._parents:  # the last are those on cycles
            if top in shown:
                continue
            yield Text()
            stack = [(top, "", "")]
            while stack:
                name, branch, trunk = stack.pop()
                shown.add(name)
                yield self._line(name, branch)
                trunk = trunk[-_DEEPEST_INDENT * _INDENT :]
                below = [child for child in children[name] if child not in shown]
                for place, child in enumerate(reversed(below)):
                    joint, rest = ("├─ ", "│  ") if place else ("└─ ", "   ")
                    stack.append((child, trunk + joint, trunk + rest))

    def _line(self, name: str, branch: str) -> Text:
        record = self._scores.get(name)
        if name in self._deleted or record is None:
            note = "deleted" if name in self._deleted else f"{printable(name)} is not in the feed"
            return Text(f"{'':17}{branch}({note})", "dim")
        if record["skipped"]:
            return Text(
                f"{'-':17}{branch}({record['skipped'].replace('_', ' ')}) {self._texts[name]}",
                "dim",
            )
        verdict, style = ("sarcastic", "yellow") if record["sarcastic"] else ("", "")
        return Text.assemble(
            (f"{record['score']:.2f}  {verdict:11}", style),
            (branch, "dim"),
            (self._texts[name], style),
        )
