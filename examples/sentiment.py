"""A Faust app whose sentiment stream is corrected for sarcasm.

    python -m examples.sentiment worker -l info

A word list reads "Great, just great." as praise. Where Hiniku finds the post sarcastic, this
turns the praise into a complaint. It is a teaching example: a real one would use a better model
for the sentiment.
"""

import os
import re
from typing import Any

import faust

import hiniku_stream
from hiniku.cli.options import load_scorer

PRAISE = {"great", "love", "wonderful", "perfect", "best", "thanks", "good"}
COMPLAINTS = {"terrible", "hate", "awful", "worst", "broken", "bad"}

POSTS = os.environ.get("HINIKU_INPUT", "posts")
SCORES = os.environ.get("HINIKU_OUTPUT", "sarcasm-scores")

app = faust.App(
    f"sentiment-{POSTS}",
    broker=f"kafka://{os.environ.get('HINIKU_BROKER', 'localhost:9092')}",
    topic_disable_leader=True,
    web_enabled=False,
)
scorer = load_scorer("default", os.environ.get("HINIKU_THRESHOLD", "high-precision"), 0.5, None)
scores = hiniku_stream.attach(app, input=POSTS, output=SCORES, model=scorer, include_text=True)
sentiments = app.topic(f"{SCORES}-sentiment", key_serializer="raw", allow_empty=True)


def literal_sentiment(text: str) -> float:
    """From -1 to 1."""
    words = re.findall(r"[a-z]+", text.lower())
    praise, complaints = (sum(word in known for word in words) for known in (PRAISE, COMPLAINTS))
    return (praise - complaints) / max(1, praise + complaints)


def correct(score: dict[str, Any]) -> dict[str, Any]:
    """Sarcastic complaints are rarely meant as praise, so only praise is turned over."""
    literal = literal_sentiment(score["text"])
    corrected = -abs(literal) if score["sarcastic"] else literal
    return {"id": score["id"], "literal": literal, "corrected": corrected}


@app.agent(scores)
async def correct_sentiment(stream: faust.StreamT[dict[str, Any] | None]) -> None:
    async for event in stream.events():
        score: Any = event.value  # None is the tombstone of a deleted post, which we pass on
        delivery = await sentiments.send(key=event.key, value=score and correct(score))
        await delivery


if __name__ == "__main__":
    app.main()
