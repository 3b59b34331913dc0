import json
import shutil

import numpy as np
import pytest
import torch

from language.cases import TEXT, pretrained_project, text_project, trained
from loopwright.errors import LoopwrightError
from loopwright.language import hub
from loopwright.language.exam import read_text
from loopwright.language.generation import generate
from loopwright.language.passage import text_of
from loopwright.language.scoring import score_tokens
from loopwright.metrics import TiltLogitsProcessor, creativity, hallucination, tilt
from loopwright.progress import Cancelled
from loopwright.project.language_run import gpt_of, stored_frontier
from loopwright.training.language import open_model
from loopwright.training.trainer import Trainer
from loopwright.training.warm_up import warm_up

transformers = pytest.importorskip("transformers", reason="needs the lm extra")
DISTILGPT2 = "distilbert/distilgpt2"


@pytest.fixture(scope="module")
def distilgpt2():
    try:
        return hub.cached_folder(DISTILGPT2) or hub.download_model(DISTILGPT2)
    except LoopwrightError as error:
        pytest.skip(str(error))


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_distilgpt2_scores_as_transformers_does_and_its_cached_levels_lose_little(distilgpt2, text_file):
    project = text_project(text_file, 0, gpt__network="pretrained", gpt__name=DISTILGPT2, gpt__context=32)
    model, text = open_model(project, "cpu").language, "The capital of France is Paris, and that of Japan is 東京."
    tokens = model.tensor([[model.tokenizer.separator, *model.tokenizer.encode(text)]])
    with torch.no_grad():
        output = model.network.model(tokens, labels=tokens)
    scored = list(score_tokens(model, [text]))
    assert text_of(scored) == text
    assert np.mean([token.surprise for token in scored]) == pytest.approx(float(output.loss), abs=1e-4)

    readings = read_text(model, tokens[0].numpy())
    for alpha in (0, 0.3, 0.9):
        log_q, figures = tilt(output.logits[0, :-1], alpha), readings.figures(readings.tilted(alpha))
        assert figures["hallucination"] == pytest.approx(-float(log_q.gather(1, tokens[0, 1:, None]).mean()), abs=2e-3)
        assert figures["creativity"] == pytest.approx(float(creativity(log_q)), abs=1e-3)


@pytest.mark.usefixtures("distilgpt2")
def test_a_cancelled_download_leaves_no_model(empty_cache):
    def cancel_within_the_weights(task, share):
        if "safetensors" in task and 0 < share < 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        hub.download_model(DISTILGPT2, cancel_within_the_weights)
    assert empty_cache.exists()
    assert hub.cached_folder(DISTILGPT2) is None


def test_opening_a_project_downloads_nothing(empty_cache, text_file):
    project = text_project(text_file, gpt__network="pretrained", gpt__name=DISTILGPT2)
    assert gpt_of(project).missing_downloads() == [DISTILGPT2]
    with pytest.raises(LoopwrightError, match=f"loopwright download --model {DISTILGPT2}"):
        warm_up(project)
    assert not empty_cache.exists()


def test_a_missing_extra_gives_its_command(monkeypatch, text_file, pretrained):
    monkeypatch.setattr(hub, "has_extra", lambda: False)
    with pytest.raises(LoopwrightError, match=r'pip install "\.\[lm\]"'):
        open_model(pretrained_project(text_file, pretrained), "cpu")


def test_a_model_is_evaluated_without_training_and_has_no_kl_from_itself(tmp_path, text_file, pretrained):
    run = trained(pretrained_project(text_file, pretrained, gpt__reference_folder=str(pretrained)), tmp_path / "run")
    assert (run.info.status, run.step, run.folder.checkpoint_steps()) == ("done", 0, [0])
    assert run.latest("hallucination") == pytest.approx(0, abs=1e-6)
    assert stored_frontier(run).at(0.5)["hallucination"] > 0.001


def test_j_draws_a_model_toward_its_reference(text_file, pretrained):
    project = text_project(text_file, gpt__reference_folder=str(pretrained), gpt__objective="J", alpha=0)
    trainer = Trainer(project, torch.device("cpu"))
    language, tokens = trainer.model.language, trainer.model.draw(0, 0)[0]
    expected = hallucination(language.true_logits(tokens), language.network(tokens)).item()
    losses = [trainer.advance()["loss/model"] for _ in range(40)]
    assert losses[0] == pytest.approx(expected, rel=1e-4)
    assert losses[-1] < 0.8 * losses[0]


def test_cached_generation_agrees_with_scoring_beyond_the_context(text_file, pretrained, make_pretrained):
    project = pretrained_project(text_file, pretrained, gpt__reference_folder=str(make_pretrained(seed=1)))
    model, text = open_model(project, "cpu").language, f"{TEXT[:120]} <|end|> 🙂"
    prompted, scored = list(generate(model, text, 0.2, count=0)), list(score_tokens(model, [text], 0.2))
    assert model.network.follow(model.tensor([1, 2]), None)[1] is not None
    assert len(scored) > 3 * model.context
    assert text_of(prompted) == text
    assert [token.kl for token in prompted] == pytest.approx([token.kl for token in scored], abs=1e-4)


def test_the_logits_processor_tilts_generate(pretrained):
    options = {"do_sample": True, "top_k": 0, "max_new_tokens": 3, "suppress_tokens": [7]}
    options |= {"return_dict_in_generate": True, "output_scores": True, "output_logits": True}
    model = transformers.AutoModelForCausalLM.from_pretrained(pretrained)
    torch.manual_seed(0)
    output = model.generate(torch.tensor([[5, 6]]), logits_processor=[TiltLogitsProcessor(0.8)], **options)
    logits = torch.stack(output.logits).index_fill(-1, torch.tensor([7]), -torch.inf)
    assert torch.allclose(torch.stack(output.scores), tilt(logits, 0.8))


def test_a_mismatched_reference_or_context_names_its_cause(text_file, pretrained, make_pretrained):
    with pytest.raises(LoopwrightError, match="tokenizers do not match: the reference's 280 tokens"):
        open_model(pretrained_project(text_file, pretrained, gpt__reference_folder=str(make_pretrained(tokens=280))))
    with pytest.raises(LoopwrightError, match="at most 32 tokens"):
        open_model(pretrained_project(text_file, pretrained, gpt__context=64))


def test_neither_pickles_nor_a_model_s_own_code_are_loaded(tmp_path, text_file, pretrained):
    folder = shutil.copytree(pretrained, tmp_path / "model")
    project, config = pretrained_project(text_file, folder), json.loads((folder / "config.json").read_text())
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    own_code = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config | own_code))
    with pytest.raises(LoopwrightError, match="never runs a model's code"):
        open_model(project)
    assert not (tmp_path / "ran").exists()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(LoopwrightError, match=r"no model\.safetensors"):
        open_model(project)
