"""A toy bundle that each release wrote must still score as it did, and serve as a base."""

import shutil
from pathlib import Path

import pytest

from hiniku import Passage, Scorer
from hiniku.bundle import Bundle
from hiniku_training.recovery import recover

PASSAGES = [
    Passage("oh this train", [parent])
    for parent in ("the bus is late again", "the bus is early today")
]


@pytest.mark.parametrize(
    ("release", "scores"), [("0.1.0", [0.999791, 0.000231]), ("0.2.0", [0.999842, 0.000047])]
)
def test_it_opens_whole(tmp_path, release, scores):
    shutil.unpack_archive(Path(__file__).with_name(f"bundle-{release}.tar.gz"), tmp_path)
    results = Scorer.load(tmp_path).score_many(PASSAGES)
    assert [result.score for result in results] == pytest.approx(scores, abs=1e-4)
    recovered = recover(Bundle.open(tmp_path)).logits(PASSAGES)
    assert recovered == pytest.approx([result.logit for result in results], abs=0.1)
