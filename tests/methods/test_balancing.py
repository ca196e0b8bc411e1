import pytest

from hiniku import Passage
from hiniku_training.balancing import balance
from hiniku_training.examples import Example


def rows(count, label, depth):
    passage = Passage("oh", ["bus"] * depth)
    return [Example(id=str(n), passage=passage, label=label, source="toy") for n in range(count)]


def weight(examples):
    return sum(example.weight for example in examples)


def test_depth_says_nothing_of_the_label():
    parts = rows(60, 1, 1), rows(240, 0, 1), rows(150, 1, 2), rows(50, 0, 2)
    balance([example for part in parts for example in part])
    assert list(map(weight, parts)) == pytest.approx([150, 150, 100, 100])


def test_a_small_source_is_balanced_as_a_whole():
    parts = rows(1, 1, 1), rows(40, 0, 1), rows(9, 1, 2)
    balance([example for part in parts for example in part])
    assert list(map(weight, parts)) == pytest.approx([2.5, 25, 22.5])
