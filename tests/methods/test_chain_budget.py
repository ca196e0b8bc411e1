import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiniku.chain_budget import fit_chain

END = 0
COMMENTS = [list(range(10, 20)), list(range(20, 30))]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("start", [10, 11, 12, END, 20, 21, 22]),
        ("end", [17, 18, 19, END, 27, 28, 29]),
        ("both", [10, 11, 19, END, 20, 21, 29]),
        ("nearer", [10, 11, END, 20, 21, 22, 23]),
    ],
)
def test_each_rule_takes_its_tokens(rule, expected):
    assert fit_chain(COMMENTS, 7, END, rule) == (expected, True)


def test_a_chain_that_fits_is_whole():
    assert fit_chain(COMMENTS, 21, END, "start") == ([*COMMENTS[0], END, *COMMENTS[1]], False)
    assert fit_chain([], 21, END, "start") == ([], False)


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=12),
    st.integers(1, 80),
    st.sampled_from(["start", "end", "both", "nearer"]),
)
def test_the_budget_holds_and_the_parent_stays(lengths, budget, rule):
    comments = [[number] * length for number, length in enumerate(lengths, 1)]
    joined, cut = fit_chain(comments, budget, END, rule)
    assert len(joined) <= budget
    assert joined[-1] == len(comments)
    kept = [token for token in joined if token != END]
    assert kept == sorted(kept)
    assert cut == (len(kept) < sum(lengths))
