"""A good engineer's week of work: a Faust agent with `take`, a table and a cross-encoder.

It reads as much of a thread as Hiniku does, and sorts each batch by length to save padding.
"""

import os
from typing import Any

import faust
import onnxruntime
from optimum.onnxruntime import ORTModelForSequenceClassification
from transformers import AutoTokenizer

TAKE = 256
MODEL_BATCH = 8
MAX_ANCESTORS = 3
MAX_TOKENS = 256

Comment = dict[str, Any]

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
model = ORTModelForSequenceClassification.from_pretrained(
    os.environ["PEER_MODEL"], file_name="model_quantized.onnx", session_options=options
)
tokenizer = AutoTokenizer.from_pretrained(os.environ["PEER_MODEL"])

app = faust.App(
    f"peer-{os.environ['HINIKU_INPUT']}",
    broker=f"kafka://{os.environ['HINIKU_BROKER']}",
    stream_buffer_maxsize=32768,
    topic_disable_leader=True,
    web_enabled=False,
)
comments = app.Table("comments")
scores = app.topic(os.environ["HINIKU_OUTPUT"], key_serializer="raw")


def remember(comment: Any) -> Any:
    """A processor, because a table cannot be written inside `take`."""
    comments[f"t1_{comment['id']}"] = [comment["parent_id"], comment["body"]]
    return comment


def context(comment: Comment) -> str:
    chain: list[str] = []
    parent = comment["parent_id"]
    while len(chain) < MAX_ANCESTORS and parent in comments:
        parent, text = comments[parent]
        chain.append(text)
    return " ".join(chain)


@app.agent(app.topic(os.environ["HINIKU_INPUT"]))
async def score(stream: Any) -> None:
    stream.add_processor(remember)
    async for batch in stream.take(TAKE, within=0.1):
        texts = [comment["body"] for comment in batch], [context(comment) for comment in batch]
        rows = tokenizer(*texts, truncation=True, max_length=MAX_TOKENS)
        order = sorted(range(len(batch)), key=lambda index: len(rows["input_ids"][index]))
        for start in range(0, len(order), MODEL_BATCH):
            indices = order[start : start + MODEL_BATCH]
            chosen = {name: [values[index] for index in indices] for name, values in rows.items()}
            logits = model(**tokenizer.pad(chosen, return_tensors="pt")).logits
            for index, probability in zip(indices, logits.softmax(1)[:, 1].tolist(), strict=True):
                name = f"t1_{batch[index]['id']}"
                await scores.send(key=name, value={"id": name, "score": probability})


if __name__ == "__main__":
    app.main()
