import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopwright.errors import LoopwrightError
from loopwright.fuzzy.surface import firing_shares, is_even
from loopwright.fuzzy.system import GAINS, FuzzySettings
from loopwright.fuzzy.terms import ROLES, centred

POINTS = np.linspace(-1.5, 1.5, 61)
kinds, places = st.sampled_from(list(ROLES)), st.floats(-1.4, 1.4)


@given(kinds, places, st.sampled_from([-2, -1, 0.5]), places)
def test_a_mapped_term_is_the_same_curve(kind, middle, scale, shift):
    term = centred(kind, middle, 0.4)
    np.testing.assert_allclose(
        term.mapped(scale, shift).degrees(scale * POINTS + shift), term.degrees(POINTS), atol=1e-9
    )


@given(kinds, st.lists(st.tuples(st.integers(0, 3), places), max_size=6), kinds)
def test_any_dragging_leaves_a_term_whose_handles_lie_on_it(kind, drags, next_kind):
    term = centred(kind, 0.2, 0.4)
    for index, place in drags:
        term = term.with_handle(index % len(term.handles()), place)
    for one in (term, term.reshaped(next_kind)):
        x, y = np.transpose(one.handles())
        assert (np.diff(x) > 0).all()
        np.testing.assert_allclose(one.degrees(x), y, atol=1e-9)


@given(kinds, places, st.sampled_from([0, 1, 2, 4, 5, 6]))
def test_mirrored_edits_keep_both_signs_alike(kind, middle, index):
    system = FuzzySettings()
    system = system.changed(**system.with_term("e", index, centred(kind, middle, 0.4), mirror=True))
    system = system.changed(**system.with_rules("kp", {(index, 1): "NB"}, mirror=True))
    assert all(is_even(system.surface(gain)) for gain in GAINS)


def test_firing_shares():
    terms = FuzzySettings().terms("e")
    # The first point is a quarter of the way from ZO to PS in e. The second saturates at PB, NB.
    shares = firing_shares(terms, terms, np.array([1 / 12, np.inf]), np.array([0, -7.0]))
    expected = np.zeros((7, 7))
    expected[3, 3], expected[4, 3], expected[6, 0] = 0.375, 0.125, 0.5
    np.testing.assert_allclose(shares, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("last", "cause"),
    [("", "give 7 terms"), ("trimf 0 1", "term 7: trimf takes 3"), ("gaussmf 0 1", "zero"), ("smf 0 nan", "within")],
)
def test_a_bad_term_is_named(last, cause):
    with pytest.raises(LoopwrightError, match=cause):
        FuzzySettings().changed(e_terms="trimf -1 0 1;" * 6 + last)
