from collections import Counter

import numpy as np
import pytest

from loopwright.language.facts import Verdict, World
from loopwright.language.generation import generate
from loopwright.language.passage import sentences, text_of
from loopwright.language.scoring import score_tokens
from loopwright.language.tokenizers import Words
from loopwright.metrics import creativity, hallucination, tilt
from loopwright.project.language_run import stored_frontier, stored_passage
from loopwright.training.language import open_model


@pytest.fixture(scope="module")
def model(facts_run):
    return open_model(facts_run.folder, "cpu")


def test_sentences_are_checked():
    world = World(skew=1, sentences=200, seed=0)
    words = Words(world.words)
    verdicts = {text: world.check(words.encode(text)) for text in world.texts}
    assert {text for text, verdict in verdicts.items() if verdict is Verdict.SEEN} == set(world.texts[world.drawn])
    assert set(verdicts.values()) == {Verdict.SEEN, Verdict.NEW}
    assert "Ada lives in France." in verdicts
    assert world.check(words.encode("Ada lives in Japan.")) is Verdict.FALSE
    for text in ("Ada lives in bread.", "France lives in Japan.", ".", "Ada lives"):
        assert world.check(words.encode(text)) is Verdict.MALFORMED


def test_the_exact_probabilities_are_those_of_the_text():
    world = World(skew=1, sentences=200_000, seed=0)
    words = Words(world.words)
    prefix = words.encode("Ben lives")
    following = [world.statements[i][2] for i in world.drawn if list(world.statements[i][:2]) == prefix]
    exact = np.exp(world.true_logits([words.separator, *prefix])[-1])
    assert np.bincount(following, minlength=words.size) / len(following) == pytest.approx(exact, abs=0.02)
    assert world.rates(np.log(world.next_token + 1e-300))["false_statements"] == pytest.approx(0, abs=1e-12)


def test_the_exact_rate_of_false_statements_is_that_of_generated_text(facts_run, model):
    counts = Counter(token.verdict for token in generate(model.language, alpha=0.4, count=1200) if token.verdict)
    untrue = (counts[Verdict.FALSE] + counts[Verdict.MALFORMED]) / counts.total()
    assert untrue == pytest.approx(stored_frontier(facts_run).at(0.4)["false_statements"], abs=0.1)
    assert set(counts) == set(Verdict)


@pytest.mark.parametrize("alpha", [0, 0.33, 1])
def test_the_stored_frontier_agrees_with_the_public_functions(facts_run, model, alpha):
    world, log_q = model.language.world, tilt(model.read().log_p, alpha)
    with np.errstate(divide="ignore"):
        rows = list(zip(np.log(world.next_token), log_q, strict=True))
    figures = stored_frontier(facts_run).at(alpha)
    assert figures["hallucination"] == pytest.approx(
        world.prefix_shares @ [hallucination(*row) for row in rows], abs=2e-3
    )
    assert figures["creativity"] == pytest.approx(world.prefix_shares @ [creativity(q) for q in log_q], abs=1e-3)


def test_the_three_samplers_meet_at_the_plain_model(facts_run):
    frontier = stored_frontier(facts_run)
    plain, false = frontier.at(0), frontier.top_p["false_statements"]
    assert plain["hallucination"] == pytest.approx(facts_run.latest("hallucination"))
    assert frontier.temperature_like(0) == pytest.approx(frontier.temperature_like(0) | {"setting": 1})
    assert false[0] < false[-1] == pytest.approx(plain["false_statements"])
    assert frontier.temperature_like(1) is None


def test_alpha_changes_the_text_only_where_it_overturns_a_draw(facts_run, model):
    def written(**options):
        return [text_of(sentence) for sentence, _ in sentences(generate(model.language, count=64, **options))]

    plain = written()
    assert " ".join(plain) == text_of(stored_passage(facts_run, 200))
    kept, by_chance = (sum(map(str.__eq__, plain, other)) for other in (written(alpha=0.1), written(seed=1)))
    assert kept >= 0.7 * len(plain) > by_chance
    assert written(alpha=0.9) != plain


def test_generation_and_scoring_give_a_token_the_same_figures(model):
    text = "Ada lives in Japan. Ben is a potter."
    prompted = list(generate(model.language, text, alpha=0.3, count=0))
    scored = list(score_tokens(model.language, [text], alpha=0.3))
    for name in ("surprise", "creativity", "shift", "kl"):
        assert [getattr(token, name) for token in scored] == pytest.approx(
            [getattr(t, name) for t in prompted], abs=1e-4
        )
    assert text_of(scored) == text
    assert [verdict for _, verdict in sentences(scored)] == [Verdict.FALSE, Verdict.SEEN]
    assert [token.kl is None for token in scored[:6]] == [False] * 4 + [True, False]
