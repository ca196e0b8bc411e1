"""Hiniku inside your own Faust app."""

from typing import Any
from weakref import WeakSet

import faust
from faust.types import TopicT

from hiniku.bundle_address import ModelAddress
from hiniku.errors import HinikuError
from hiniku.scorer import Scorer
from hiniku_stream.plant import FetchPosts
from hiniku_stream.settings import Settings
from hiniku_stream.worker import Worker

_attached = WeakSet[faust.App]()


def attach(
    app: faust.App,
    *,
    model: ModelAddress | Scorer = None,
    fetch_posts: FetchPosts | None = None,
    **settings: Any,
) -> TopicT:
    """Score a topic whenever `app` runs as a worker. Returns the scores topic.

    `model` is a bundle's address or a loaded Scorer. `fetch_posts(ids)` supplies ancestors that
    the state lacks. The other options are the fields of `Settings`: `input`, `shape` and so on.
    """
    chosen = Settings(**settings)
    if app in _attached:
        raise HinikuError("this app already has Hiniku attached: give each feed its own app")

    def load_scorer() -> Scorer:
        return model if isinstance(model, Scorer) else Scorer.load(model)

    Worker(app, chosen, load_scorer, fetch_posts)
    _attached.add(app)
    return app.topic(chosen.output, key_type=str, key_serializer="raw", value_serializer="json")
