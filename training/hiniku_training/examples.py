"""Labelled examples, read from the files that users have."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from hiniku.errors import HinikuError, RecordError
from hiniku.files import Feed
from hiniku.passages import Passage, lineage
from hiniku.posts import Event, Post
from hiniku.shapes import Parser
from hiniku.threads import Placed, Unused, place_posts
from hiniku_training.labels import read_label

MAX_ANCESTORS = 32
"""How far up a rebuilt chain goes. Each model then keeps what it reads."""


class Example(msgspec.Struct, kw_only=True, gc=False):
    """A passage and what is known about it."""

    id: str
    passage: Passage
    label: float | None
    """1 is sarcastic and 0 sincere; a teacher's labels lie between."""
    source: str
    """The name of its file, without suffixes."""
    thread: str | None = None
    """Rows that share this stay on one side of every split."""
    weight: float = 1.0


_Labelled = tuple[Event, float | None]


def read_examples(
    path: Path,
    *,
    shape: str = "native",
    fields: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> list[Example]:
    """Every post of a file, in order. A row that cannot be read is an error that names it.

    Posts that link to each other get the context that scoring would give them. `fields` maps
    a post's fields, and `label`, to the file's own names.
    """
    paths = dict(fields or {})
    label_path = paths.pop("label", None)
    parser = Parser(shape, paths, keep=[f"label={label_path or 'label'}"])
    with Feed(path, parser, encoding, ids_optional=shape == "native") as feed:
        rows = _labelled_events(feed)
    if label_path and all(label is None for _, label in rows):
        raise HinikuError(f"{path} has no labels in `{label_path}`: fix --field label")
    source = Path(path.name.removesuffix(".gz")).stem
    if any(not isinstance(e, Post) or e.parent_id or e.thread_id or e.title for e, _ in rows):
        return _in_threads(rows, source)
    return [
        Example(id=post.id, passage=_own_passage(post), label=label, source=source)
        for post, label in rows
        if isinstance(post, Post)
    ]


def ancestors_of(examples: Iterable[Example]) -> list[Example]:
    """Each distinct text above these rows, as an unlabelled row with its own context."""
    found: dict[str, Example] = {}
    for example in examples:
        texts = lineage(example.passage)[-MAX_ANCESTORS:]
        for depth, text in enumerate(texts):
            name, passage = f"{example.id}^{len(texts) - depth}", Passage(text, texts[:depth])
            found.setdefault(
                text, Example(id=name, passage=passage, label=None, source=example.source)
            )
    return list(found.values())


def _labelled_events(feed: Feed) -> list[_Labelled]:
    rows: list[_Labelled] = []
    for entry in feed:
        event, spelling = entry.event, None
        if isinstance(event, RecordError):
            raise HinikuError(f"{feed.place(entry.number)}: {event}")
        if isinstance(event, Post) and event.kept:
            spelling, event.kept = event.kept["label"], None
        try:
            rows.append((event, read_label(spelling)))
        except ValueError:
            raise HinikuError(
                f"{feed.place(entry.number)}: the label {repr(spelling)[:40]} is unreadable: "
                "write 1 or 0, yes or no, sarcastic or sincere, or leave it empty"
            ) from None
    return rows


def _own_passage(post: Post) -> Passage:
    return Passage(post.text, post.chain or [], post.topic, post.author, post.community)


def _in_threads(rows: list[_Labelled], source: str) -> list[Example]:
    events = ((event, index) for index, (event, _) in enumerate(rows))
    outcomes = sorted(place_posts(events, MAX_ANCESTORS), key=lambda outcome: int(outcome.tag))
    placed = {outcome.post.id: outcome for outcome in outcomes if isinstance(outcome, Placed)}
    orphans: dict[str, str] = {}
    examples = []
    for outcome, (post, label) in zip(outcomes, rows, strict=True):
        if isinstance(outcome, Placed):
            found, passage = outcome, outcome.passage
        elif isinstance(outcome, Unused) and label is not None and isinstance(post, Post):
            # A decision may come as a second copy of its post, which scoring would pass over.
            if post.id not in placed:
                continue
            found = placed[post.id]
            passage = found.passage
            if outcome.reason != "unchanged":
                passage = msgspec.structs.replace(passage, text=post.text)
        else:
            continue
        thread = found.thread_id or _orphans_thread(found.post, placed, orphans)
        examples.append(
            Example(id=found.post.id, passage=passage, label=label, source=source, thread=thread)
        )
    return examples


def _orphans_thread(post: Post, placed: Mapping[str, Placed], known: dict[str, str]) -> str:
    """Replies that hang from one missing post share their context, and so are one thread."""
    path: dict[str, None] = {}
    name = post.id
    while name in placed and name not in known and name not in path:
        path[name] = None
        name = placed[name].post.parent_id or name
    known.update(dict.fromkeys(path, known.get(name, name)))
    return known[post.id]
