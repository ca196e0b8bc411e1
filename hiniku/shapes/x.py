"""X's API v2: the filtered and compliance streams, in both of its spellings."""

import msgspec

from hiniku.errors import RecordError
from hiniku.posts import Delete, Ignored, Post
from hiniku.shapes.times import Time, read_time, seconds, shown
from hiniku.shapes.values import (
    Found,
    Id,
    Record,
    optional_id,
    required_id,
    typed,
    unescape,
    wrong_shape,
)

MAX_EDITS = 100
_SIGNS_OF_A_BARE_POST = {"conversation_id", "edit_history_tweet_ids", "edit_history_post_ids"}


class _Reference(msgspec.Struct, gc=False):
    type: str
    id: Id = None


class _Note(msgspec.Struct, gc=False):
    text: str | None = None


class _Tweet(msgspec.Struct, gc=False):
    id: Id
    text: str | None
    conversation_id: Id = None
    author_id: Id = None
    community_id: Id = None
    created_at: Time = None
    note_tweet: _Note | None = None
    note_post: _Note | None = None
    referenced_tweets: list[_Reference] | None = None
    referenced_posts: list[_Reference] | None = None
    edit_history_tweet_ids: list[Id] | None = None
    edit_history_post_ids: list[Id] | None = None


class _Named(msgspec.Struct, gc=False):
    id: Id = None


class _Deletion(msgspec.Struct, gc=False):
    tweet: _Named | None = None
    post: _Named | None = None


def read_x(record: Record) -> Found:
    data = record if record.keys() & _SIGNS_OF_A_BARE_POST else record.get("data")
    if data is None and "errors" in record:
        return Ignored("other_event"), record
    if not isinstance(data, dict):
        raise wrong_shape("x", "its `data` is not one post or event")
    if "text" in data:
        return _read_tweet(typed(data, _Tweet)), data
    if "delete" in data:
        deletion = typed(data["delete"], _Deletion)
        gone = deletion.tweet or deletion.post or _Named()
        return Delete(id=required_id(gone.id, "delete.tweet.id")), data
    # A compliance event is one object under the event's name.
    if len(data) == 1 and all(isinstance(event, dict) for event in data.values()):
        return Ignored("other_event"), data
    raise wrong_shape("x", "its `data` has no `text`")


def _read_tweet(tweet: _Tweet) -> Post | Ignored:
    references = {r.type: r.id for r in tweet.referenced_tweets or tweet.referenced_posts or ()}
    if "retweeted" in references:
        return Ignored("repost")
    # Each edit has a new id. The first is the post's identity, so that edits replace it.
    history = tweet.edit_history_tweet_ids or tweet.edit_history_post_ids or ()
    post_id, *aliases = dict.fromkeys(map(required_id, (*history, tweet.id)))
    if len(aliases) > MAX_EDITS:
        raise RecordError("too_large", f"the edit history is over the limit of {MAX_EDITS} edits")
    thread_id = optional_id(tweet.conversation_id, "conversation_id")
    note = tweet.note_tweet or tweet.note_post or _Note()
    created = read_time(tweet.created_at)
    return Post(
        id=post_id,
        aliases=tuple(aliases),
        text=unescape(note.text or tweet.text or ""),
        parent_id=optional_id(references.get("replied_to"), "replied_to"),
        thread_id=post_id if thread_id in aliases else thread_id,
        author=optional_id(tweet.author_id, "author_id"),
        community=optional_id(tweet.community_id, "community_id"),
        created_at=shown(created),
        edited_at=seconds(created),
    )
