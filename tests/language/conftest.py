import json

import pytest

from language.cases import TEXT, facts_project, trained
from loopwright_app.cli import main


@pytest.fixture(scope="session")
def facts_run(tmp_path_factory):
    """Half-way to fluent, so that it writes sentences of every verdict."""
    return trained(facts_project(200, gpt__batch=64, gpt__width=32), tmp_path_factory.mktemp("facts") / "run")


@pytest.fixture(scope="session")
def text_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "story.txt"
    path.write_text(TEXT, "utf-8")
    return path


@pytest.fixture(scope="session")
def make_pretrained(tmp_path_factory):
    """Saves a tiny GPT-2, with dropout, tied weights, byte-level tokens and a vocabulary that is rounded up."""
    transformers = pytest.importorskip("transformers", reason="needs the lm extra")
    import tokenizers
    import torch

    def make(seed=0, tokens=300):
        folder, merges = tmp_path_factory.mktemp("model"), tokenizers.ByteLevelBPETokenizer()
        merges.train_from_iterator([TEXT], tokens, special_tokens=["<|end|>"], show_progress=False)
        inner = tokenizers.Tokenizer.from_str(merges.to_str())
        transformers.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="<|end|>").save_pretrained(folder)
        sizes = {"vocab_size": 320, "n_positions": 32, "n_embd": 16, "n_layer": 1, "n_head": 2}
        config = transformers.GPT2Config(**sizes, initializer_range=0.3, bos_token_id=0, eos_token_id=0)
        torch.manual_seed(seed)
        transformers.GPT2LMHeadModel(config).save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def pretrained(make_pretrained):
    return make_pretrained()


@pytest.fixture
def command(capsys):
    """Runs `loopwright ... --json`, and gives the exit code and the result."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([*map(str, arguments), "--json"])
        return ended.value.code, json.loads(capsys.readouterr().out)

    return run
