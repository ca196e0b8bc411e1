"""`hiniku stream` with a model that raises or hangs when it meets the word in FAULT."""

import os
import sys
import threading

from hiniku import Scorer
from hiniku.cli import run

PROGRAM = ("-m", "tests.stream.faulty_worker")


def score_many(self, passages, score_many=Scorer.score_many):
    if any(os.environ["FAULT"] in passage.text for passage in passages):
        if os.environ["FAULT"] == "raise":
            raise MemoryError("the model failed")
        sys.stderr.write("hanging\n")
        threading.Event().wait()
    return score_many(self, passages)


if __name__ == "__main__":
    Scorer.score_many = score_many
    sys.exit(run(["stream"]))
