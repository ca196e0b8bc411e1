"""The score record: the same from a file and from Kafka."""

from typing import Any

from hiniku.cleaning import MAX_CHARACTERS
from hiniku.scorer import Result
from hiniku.threads.outcomes import Placed

ScoreRecord = dict[str, Any]

SCORE_FIELDS = (
    *("id", "thread_id", "created_at", "revision", "score", "sarcastic", "skipped"),
    *("truncated", "context", "model"),
)


def score_record(
    placed: Placed, result: Result, model_id: str, include_text: bool = False
) -> ScoreRecord:
    """Kept input fields come last, and replace none of ours."""
    post, passage = placed.post, placed.passage
    record: ScoreRecord = {
        "id": post.id,
        "thread_id": placed.thread_id,
        "created_at": post.created_at,
        "revision": placed.revision,
        "score": result.score,
        "sarcastic": result.sarcastic,
        "skipped": result.skipped,
        "truncated": result.truncated,
        "context": {
            "ancestors": result.ancestors,
            "topic": result.topic,
            "complete": placed.gap is None,
        },
        "model": model_id,
    }
    if include_text:
        record["text"] = passage.text[:MAX_CHARACTERS]
        record["chain"] = [text[:MAX_CHARACTERS] for text in passage.chain]
        record["topic"] = passage.topic and passage.topic[:MAX_CHARACTERS]
    if post.kept:
        for name, value in post.kept.items():
            record.setdefault(name, value)
    return record
