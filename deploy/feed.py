"""A sample feed for the Compose stack: the same model-written threads, under ever new ids."""

import argparse
import json
import time
import uuid
from collections.abc import Iterator
from itertools import cycle, islice

from confluent_kafka import Producer

THREADS = (
    ("The 8:15 is cancelled again", "The bus takes two hours.", "Oh great, just what I wanted 🙄"),
    ("Version 2 is out", "It fixed the crash on my laptop.", "Thanks, that is really good news."),
    ("Rents rose 12% this year", "Good thing wages rose by a whole 1%."),
    ("今朝も電車が止まっています", "振替のバスは2時間待ちだそうです", "さすがの対応ですね👏"),
    ("初めてパンを焼きました", "おいしそう！レシピを教えてください"),
)


def posts() -> Iterator[dict[str, str | None]]:
    for thread in cycle(THREADS):
        parent_id = None
        for text in thread:
            post_id = uuid.uuid4().hex
            yield {"id": post_id, "parent_id": parent_id, "text": text}
            parent_id = post_id


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("broker")
    parser.add_argument("topic")
    parser.add_argument("--rate", type=float, default=20, help="posts a second")
    parser.add_argument("--count", type=int, help="stop after this many")
    arguments = parser.parse_args()
    producer = Producer({"bootstrap.servers": arguments.broker})
    for post in islice(posts(), arguments.count):
        producer.produce(arguments.topic, json.dumps(post).encode())
        producer.poll(0)
        time.sleep(1 / arguments.rate)
    producer.flush()


if __name__ == "__main__":
    main()
