"""Whatever comes in, the outcome is one event that can be stored, or one counted reject."""

import copy

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiniku.errors import RecordError
from hiniku.posts import Event
from hiniku.shapes import SHAPES, Parser
from tests.commands import ROOT
from tests.shapes.feeds import ONE_POST, encode

DOCUMENTED = (ROOT / "docs" / "feeds.md").read_text(encoding="utf-8")
TEXT = st.text(st.characters() | st.sampled_from('\ud83d<>&#;"$[] 09:-'), max_size=12)
WORDS = st.sampled_from(["delete", "d", "t3", "note", "[deleted]", "0001-01-01T00:00+09:00", ""])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT | WORDS, inner, max_size=2),
    max_leaves=3,
)
EVERY_KIND = [None, True, -1, 10**30, 0.5, "", "\ud83d", "x" * 2000, [], [None], {}, {"a": {}}]


def check(shape, value, headers=None):
    try:
        event = Parser(shape, keep=["kept=text", "data", "a.0"]).parse(value, headers)
    except RecordError as error:
        assert f"| `{error.reason}` |" in DOCUMENTED
        assert str(error).encode()
    else:
        assert isinstance(event, Event)
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(event), type=type(event)) == event


def paths(value):
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield (step,)
            yield from ((step, *rest) for rest in paths(value[step]))


def damaged(record, path, junk):
    record = parent = copy.deepcopy(record)
    for step in path[:-1]:
        parent = parent[step]
    if junk is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = junk
    return encode(record)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_field_missing_or_of_every_type(shape):
    for record in ONE_POST[shape]:
        for path in paths(record):
            for junk in (..., *EVERY_KIND):
                check(shape, damaged(record, path, junk))


@settings(max_examples=300)
@given(st.data(), st.sampled_from(SHAPES), JUNK)
def test_generated_damage(data, source, junk):
    record = data.draw(st.sampled_from(ONE_POST[source]))
    value = damaged(record, data.draw(st.sampled_from(list(paths(record)))), junk)
    cut = data.draw(st.integers(0, len(value)))
    noise = data.draw(st.binary(max_size=20))
    for shape in SHAPES:
        for content in (
            value,
            value[:cut] + noise + value[cut:],
            noise + value[cut:],
            encode(junk),
        ):
            check(shape, content)
        check(shape, value, [("__value_schema_id", noise)])
