import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopwright.errors import LoopwrightError
from loopwright.metrics.tradeoff import Choice, best_choice, frontier

SHARES = st.integers(0, 64).map(lambda count: count / 64)
CHOICES = st.lists(st.tuples(SHARES, SHARES), min_size=1, max_size=20).map(
    lambda pairs: [Choice(index, 0, {}, *pair) for index, pair in enumerate(pairs)]
)


@given(CHOICES)
def test_alpha_walks_the_frontier_from_safe_to_varied(choices):
    picked = [best_choice(choices, alpha) for alpha in np.linspace(0, 1, 65)]
    assert picked[0].hallucination == min(choice.hallucination for choice in choices)
    assert picked[-1].creativity == max(choice.creativity for choice in choices)
    assert (np.diff([choice.hallucination for choice in picked]) >= 0).all()
    assert (np.diff([choice.creativity for choice in picked]) >= 0).all()
    assert all(choice in frontier(choices) for choice in picked)


def test_the_frontier_leaves_out_what_no_alpha_picks():
    safe, dented, varied, worse = (Choice(0, 0, {}, *pair) for pair in [(0, 0.2), (0.5, 0.4), (0.6, 0.9), (0.7, 0.8)])
    assert frontier([worse, dented, varied, safe]) == [safe, varied]


@pytest.mark.parametrize("alpha", [-0.1, 1.1, float("nan")])
def test_alpha_has_limits(alpha):
    with pytest.raises(LoopwrightError, match="between 0 and 1"):
        best_choice([Choice(0, 0, {}, 0, 0)], alpha)
