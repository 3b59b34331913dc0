"""Loads a Hugging Face causal model from a folder: safetensors only, and none of the folder's code."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import safetensors
import torch
import transformers
from torch import Tensor

from loopwright.errors import LoopwrightError
from loopwright.language.network import Network
from loopwright.language.tokenizers import DOCUMENT_BREAK, Tokenizer

_SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
# A model's settings may name kernels on the hub, which are remote code too.
_OWN_KERNELS: dict[str, Any] = {"attn_implementation": "eager", "experts_implementation": "eager", "use_kernels": False}


@contextlib.contextmanager
def _loading(folder: Path) -> Iterator[None]:
    logging: Any = transformers.logging
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError, safetensors.SafetensorError) as error:
        reason = str(error).partition("\n")[0]
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, and Loopwright never runs a model's code."
        raise LoopwrightError(f"Cannot load a causal language model from {folder}: {reason}") from None


class PretrainedTokenizer(Tokenizer):
    def __init__(self, folder: Path) -> None:
        with _loading(folder):
            self._inner: Any = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
        if len(self._inner) <= len(self._inner.all_special_ids):  # transformers makes up an empty one
            raise LoopwrightError(f"{folder} has no tokenizer files.")
        if (separator := self._inner.eos_token_id) is None:
            raise LoopwrightError(f"The tokenizer in {folder} has no end-of-text token. Is this a causal model?")
        opening, unknown = self._inner.bos_token_id, self._inner.unk_token_id
        super().__init__(self._inner.get_vocab(), separator, None if unknown == separator else unknown)
        self.opening = separator if opening is None else opening

    def encode(self, text: str) -> list[int]:
        # A text that mentions "<|endoftext|>" is still only text.
        return list(self._inner.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False))

    def decode(self, tokens: Sequence[int]) -> str:
        text: str = self._inner.decode(tokens, clean_up_tokenization_spaces=False)
        return text.replace(self._inner.eos_token, DOCUMENT_BREAK)


class Pretrained(Network):
    def __init__(self, folder: Path, tokenizer: PretrainedTokenizer, context: int) -> None:
        super().__init__()
        with _loading(folder):
            if getattr(transformers.AutoConfig.from_pretrained(folder, **_SAFELY), "quantization_config", None):
                raise ValueError("its weights are quantised. Choose the model that it was made from.")
            loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
                folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **_SAFELY, **_OWN_KERNELS
            )
        self.model, report = loaded
        if missing := sorted(report["missing_keys"]):
            raise LoopwrightError(f"The model in {folder} is not a whole causal model: it lacks {missing[0]}.")
        config = self.model.config.get_text_config()
        if tokenizer.size > config.vocab_size:
            raise LoopwrightError(
                f"The tokenizer in {folder} does not match its model: it has {tokenizer.size:,} tokens, "
                f"and the model {config.vocab_size:,}."
            )
        if context > (longest := getattr(config, "max_position_embeddings", None) or context):
            raise LoopwrightError(f"The model in {folder} reads at most {longest} tokens; the context is {context}.")
        self._tokenizer = tokenizer
        self.eval()

    def forward(self, tokens: Tensor) -> Tensor:
        return self._read(tokens, use_cache=False)[0]

    def follow(self, tokens: Tensor, memory: Any) -> tuple[Tensor, Any]:
        unread = tokens if memory is None else tokens[-1:]
        logits, memory = self._read(unread[None], use_cache=True, cache=memory)
        return logits[0, -1], memory

    def _read(self, tokens: Tensor, **options: Any) -> tuple[Tensor, Any]:
        # Some models open a text with another token than the one that ends it.
        tokens = tokens.masked_fill(tokens == self._tokenizer.separator, self._tokenizer.opening)
        output = self.model(tokens, **options)
        # Some round their vocabulary up, with entries that are no tokens.
        return output.logits[..., : self._tokenizer.size], output.get("cache")
