"""A small decoder-only transformer, laid out like GPT-2."""

from torch import Tensor, nn

from loopwright.language.network import Network
from loopwright.models.layers import CausalAttention


class Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.to_heads = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.attention = CausalAttention()
        self.from_heads = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:  # (B, T, W)
        attended = self.attention(self.to_heads(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4))
        x = x + self.from_heads(attended.transpose(1, 2).flatten(2))
        mixed: Tensor = x + self.mlp(x)
        return mixed


class Transformer(Network):
    def __init__(self, vocabulary: int, context: int, width: int, layers: int, heads: int) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(vocabulary, width), nn.Embedding(context, width)
        self.layers = nn.Sequential(*(Layer(width, heads) for _ in range(layers)), nn.LayerNorm(width))
        self.head = nn.Linear(width, vocabulary, bias=False)
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.normal_(module.weight, std=0.02)
            if isinstance(module, nn.Linear) and module.bias is not None:
                nn.init.zeros_(module.bias)

    def forward(self, tokens: Tensor) -> Tensor:  # (B, T)
        logits: Tensor = self.head(self.layers(self.tokens(tokens) + self.places.weight[: tokens.shape[1]]))
        return logits  # (B, T, V)
