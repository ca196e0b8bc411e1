"""From a request's JSON to posts in their context, and from results to score records."""

from typing import Any

from hiniku.cleaning import MAX_CHARACTERS
from hiniku.errors import RecordError
from hiniku.explanation import Explanation
from hiniku.passages import Passage
from hiniku.posts import Post
from hiniku.records import ScoreRecord, score_record
from hiniku.scorer import Result
from hiniku.shapes.native import Native
from hiniku.threads import Placed, place_posts
from hiniku.threads.messages import checksum

_STAND_IN = "\0"
"""Starts the ids that we make up, since the thread logic needs each post to have its own."""
_read_row = Native({}).read_row


def place(items: list[Any], max_ancestors: int) -> list[Placed]:
    """Each item as a post, in order. Replies find their ancestors within the request."""
    posts = [_read(item, position) for position, item in enumerate(items)]
    if all(map(_stands_alone, posts)):
        return [_place_alone(post) for post in posts]
    given_ids = [post.id for post in posts]
    _rename_repeats(posts)
    outcomes = place_posts(((post, at) for at, post in enumerate(posts)), max_ancestors)
    by_position = {outcome.tag: outcome for outcome in outcomes}
    placed = []
    for position, (post, given_id) in enumerate(zip(posts, given_ids, strict=True)):
        outcome = by_position[position]
        assert isinstance(outcome, Placed)  # no post is a delete or a second copy
        if outcome.thread_id == post.id:
            outcome.thread_id = given_id
        outcome.post.id = given_id
        if not post.title:
            outcome.passage.text = post.text  # unclipped, so that spans index the caller's text
        placed.append(outcome)
    return placed


def answer(placed: Placed, verdict: Result | Explanation, model_id: str) -> ScoreRecord:
    """The score record. An explanation comes with the texts that it points into."""
    if isinstance(verdict, Result):
        record = score_record(placed, verdict, model_id)
    else:
        record = score_record(placed, verdict.result, model_id, include_text=True)
        parts = {"spans": verdict.spans, "ancestors": verdict.ancestors, "topic": verdict.topic}
        record["explanation"] = parts
    if placed.post.id.startswith(_STAND_IN):
        record["id"] = None
        if placed.thread_id == placed.post.id:
            record["thread_id"] = None
    return record


def _read(item: Any, position: int) -> Post:
    if not isinstance(item, dict) or not ("text" in item or item.get("title")):
        raise RecordError(
            "missing_field",
            f'item {position} is no post: send {{"text": "..."}}, or an array of such objects',
        )
    if item.get("id") in (None, ""):
        item["id"] = f"{_STAND_IN}{position}"
    try:
        event = _read_row(item)
    except RecordError as error:
        raise RecordError(error.reason, f"item {position}: {error}") from None
    if not isinstance(event, Post):
        raise RecordError(
            "deleted", f'item {position} is a delete: to keep its place, send it with "text": ""'
        )
    return event


def _stands_alone(post: Post) -> bool:
    is_linked = post.parent_id or post.thread_id
    return not is_linked and not post.title and len(post.text) <= MAX_CHARACTERS


def _place_alone(post: Post) -> Placed:
    """What the thread logic makes of the usual request, at a fraction of the cost."""
    passage = Passage(post.text, post.chain or [], post.topic, post.author, post.community)
    return Placed(post, passage, post.id, None, checksum(post.text), None)


def _rename_repeats(posts: list[Post]) -> None:
    named = {link for post in posts for link in (post.parent_id, post.thread_id)}
    seen: set[str] = set()
    for position, post in enumerate(posts):
        if post.id in seen:
            if post.id in named:
                raise RecordError(
                    "bad_id",
                    f"item {position} repeats an id that posts link to: send only its latest text",
                )
            post.id = f"{_STAND_IN}{position}"
        seen.add(post.id)
