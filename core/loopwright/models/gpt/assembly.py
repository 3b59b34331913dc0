"""Puts together the network, the tokenizer and the source of truth that a GPT block asks for."""

from loopwright.errors import LoopwrightError
from loopwright.language.corpus import Corpus
from loopwright.language.hub import locate
from loopwright.language.network import LanguageModel, Network
from loopwright.language.tokenizers import Characters, Tokenizer, Words
from loopwright.models.gpt.block import Gpt
from loopwright.models.gpt.transformer import Transformer


def assemble(block: Gpt, data: Corpus, task: Corpus | None) -> LanguageModel:
    corpora = [data, task] if task else [data]
    borrows_tokenizer = block.network == "pretrained" or block.has_reference()
    if any(corpus.world for corpus in corpora) and (borrows_tokenizer or not all(corpus.world for corpus in corpora)):
        raise LoopwrightError(
            "the tokenizers do not match. The world of facts has words of its own, so it goes with the small "
            "network, with no reference model, and with no task but another world of facts."
        )
    if data.world:
        words = Words(data.world.words)
        return LanguageModel(_small(block, words, data.world.longest), words, data.world.longest, world=data.world)
    if borrows_tokenizer:
        return with_pretrained(block)
    characters = Characters(text for corpus in corpora for text in corpus.documents)
    return LanguageModel(_small(block, characters, block.context), characters, block.context)


def _small(block: Gpt, tokenizer: Tokenizer, context: int) -> Network:
    if block.width % block.heads:
        raise LoopwrightError(f"the width, {block.width}, must be a multiple of the {block.heads} heads.")
    return Transformer(tokenizer.size, context, block.width, block.layers, block.heads)


def with_pretrained(block: Gpt) -> LanguageModel:
    """For a block that borrows a tokenizer, and so needs no text to make one."""
    own = locate(block.name, block.folder) if block.network == "pretrained" else None
    true = locate(block.reference, block.reference_folder) if block.has_reference() else None

    from loopwright.language.pretrained import Pretrained, PretrainedTokenizer  # once the extra is known to be there

    tokenizers = [PretrainedTokenizer(folder) for folder in (own, true) if folder]
    tokenizer, true_tokenizer = tokenizers[0], tokenizers[-1]
    if tokenizer.vocabulary != true_tokenizer.vocabulary:
        raise LoopwrightError(
            f"the tokenizers do not match: the reference's {true_tokenizer.size:,} tokens are not the model's "
            f"{tokenizer.size:,}. KL compares the two token by token, so choose a reference of the same family."
        )
    network = Pretrained(own, tokenizer, block.context) if own else _small(block, tokenizer, block.context)
    reference = Pretrained(true, true_tokenizer, block.context).requires_grad_(False) if true else None
    return LanguageModel(network, tokenizer, block.context, reference)
