"""Stand-ins for torch's layers that are faster on the CPU. They hold the same weights and compute the same function."""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from loopwright.models.convolution import Geometry, convolve, relaid

LARGE_PRODUCT = 2**25  # multiplications; below this, oneDNN's overhead outweighs its gain
LANES = 16  # floats in a vector register
LONGEST_UNFUSED = 256  # tokens; fused attention needs far less memory


def quicken(network: nn.Module) -> None:
    """Swap in place each layer that has a stand-in. Images then leave a convolution with their channels last."""
    for layer in network.modules():
        if torch.backends.mkldnn.is_available() and type(layer) in _STAND_INS and _is_ordinary(layer):
            layer.__class__ = _STAND_INS[type(layer)]


def _is_ordinary(layer: nn.Module) -> bool:
    if not isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
        return True
    settings = layer.dilation, layer.output_padding, layer.groups, layer.padding_mode
    return settings == ((1, 1), (0, 0), 1, "zeros") and not isinstance(layer.padding, str)


@functools.cache
def _is_amd() -> bool:
    """There torch's default matrix product, Intel's MKL, is slower than oneDNN's."""
    return "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")


class _Product(torch.autograd.Function):
    """first·secondᵀ + bias, by oneDNN."""

    @staticmethod
    def forward(ctx: Any, first: Tensor, second: Tensor, bias: Tensor | None) -> Any:
        ctx.save_for_backward(first, second)
        return torch.ops.mkldnn._linear_pointwise(first, second, bias, "none", [], "")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (first, second), wanted, gradient = ctx.saved_tensors, ctx.needs_input_grad, gradient.contiguous()
        return (
            _Product.apply(gradient, second.T, None) if wanted[0] else None,
            _Product.apply(gradient.T, first.T, None) if wanted[1] else None,
            gradient.sum(0) if wanted[2] else None,
        )


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        is_large = input.numel() * self.out_features >= LARGE_PRODUCT and input.ndim == 2
        if is_large and input.dtype == torch.float32 and not torch.is_autocast_enabled("cpu") and _is_amd():
            output: Tensor = _Product.apply(input.contiguous(), self.weight, self.bias)
            return output
        return functional.linear(input, self.weight, self.bias)


def _convolved(layer: Any, maps: Tensor) -> Tensor:
    weight, bias = layer.weight, layer.bias
    if torch.is_autocast_enabled("cpu"):
        dtype = torch.get_autocast_dtype("cpu")
        maps, bias = maps.to(dtype), None if bias is None else bias.to(dtype)
        weight = weight.to(dtype, memory_format=torch.channels_last)
    return convolve(maps, weight, bias, Geometry(layer.stride, layer.padding, transposed=layer.transposed))


class _Conv2d(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        return _convolved(self, input) if input.ndim == 4 else super().forward(input)


class _ConvTranspose2d(nn.ConvTranspose2d):
    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        return super().forward(input, output_size) if output_size or input.ndim != 4 else _convolved(self, input)


class _GroupNorm(nn.GroupNorm):
    """With channels last, torch's kernel is up to 30 times slower on groups that fill only part of a register."""

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim != 4 or self.num_channels >= LANES * self.num_groups:
            return super().forward(input)
        count, channels, height, width = input.shape
        if self.num_groups < channels or not self.affine or height * width == 1:
            return super().forward(relaid(input, torch.contiguous_format))
        # With one channel to a group, it is a batch norm over the pixels.
        pixels, weight, bias = input.permute(2, 3, 0, 1), self.weight.repeat(count), self.bias.repeat(count)
        normed = functional.batch_norm(pixels.reshape(height * width, -1), None, None, weight, bias, True, eps=self.eps)
        return normed.view(pixels.shape).permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)


class _Flatten(nn.Flatten):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(relaid(input, torch.contiguous_format) if input.ndim == 4 else input)


class _Dropout(nn.Dropout):
    """Torch draws a double for each element. This draws 16 bits, from the same stream."""

    def forward(self, input: Tensor) -> Tensor:
        dropped, count = round(self.p * 2**16), input.numel()
        if not (self.training and 0 < dropped < 2**16):
            return super().forward(input)
        bits = torch.empty(-(-count // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)[:count]
        kept = torch.ge(bits, dropped - 2**15, out=input.new_empty(count)).view(input.shape)
        return (input * kept).mul_(2**16 / (2**16 - dropped))  # in bfloat16, a scaled mask would be biased


class CausalAttention(nn.Module):
    def forward(self, heads: Tensor) -> Tensor:
        """From queries, keys and values (3, B, H, T, w) to (B, H, T, w)."""
        query, key, value = heads
        return functional.scaled_dot_product_attention(query, key, value, is_causal=True)


class _CausalAttention(CausalAttention):
    """Torch's fused kernel is slow on a few tokens, and in bfloat16."""

    def forward(self, heads: Tensor) -> Tensor:
        length, width = heads.shape[3:]
        if length > (LONGEST_UNFUSED if heads.dtype == torch.bfloat16 else LANES - 1):
            return super().forward(heads)
        query, key, value = heads.flatten(1, 2)
        future = heads.new_full((length, length), -torch.inf).triu(1)
        scores = torch.baddbmm(future, query, key.mT, alpha=width**-0.5)  # (B·H, T, T)
        # A softmax over short rows is faster across many of them at once.
        shares = scores.softmax(2) if length >= LANES else scores.flatten(0, 1).T.softmax(0).T.reshape(scores.shape)
        return torch.bmm(shares.contiguous(), value).view(heads.shape[1:])


_STAND_INS: dict[type[nn.Module], type[nn.Module]] = {
    stand_in.__bases__[0]: stand_in
    for stand_in in (_Linear, _Conv2d, _ConvTranspose2d, _GroupNorm, _Flatten, _Dropout, _CausalAttention)
}
