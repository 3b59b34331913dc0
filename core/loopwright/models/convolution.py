"""A convolution on the CPU, with each of its three parts taken by the fastest route.

Every route is made of torch's own operations, so second derivatives work.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

COLOURS, FEW_CHANNELS, MANY_CHANNELS = 4, 16, 64
SMALL_SIDE = 4
LARGE_BATCH = 2**16  # numbers; on fewer, a route's extra operations cost more than it saves


class Geometry(NamedTuple):
    """In the order of `torch.convolution`'s arguments."""

    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...] = (1, 1)
    transposed: bool = False
    output_padding: tuple[int, ...] = (0, 0)
    groups: int = 1


def convolve(maps: Tensor, weight: Tensor, bias: Tensor | None, geometry: Geometry) -> Tensor:
    maps = _channels_last(maps)
    if _goes_dense(maps, weight, geometry):
        return _dense(maps, weight, bias)
    if _goes_by_phases(maps, weight, geometry) or _goes_by_taps(maps, weight, geometry):
        routed: Tensor = _Routed.apply(maps, weight, bias, geometry)
        return routed
    return torch.convolution(maps, weight, bias, *geometry)


def _channels_last(maps: Tensor) -> Tensor:
    if (
        maps.shape[1] == 1 and maps.stride(1) != 1
    ):  # both layouts are the same, but torch chooses that of the output by the strides
        return maps.reshape(len(maps), *maps.shape[2:], 1).permute(0, 3, 1, 2)
    return relaid(maps, torch.channels_last)


def relaid(maps: Tensor, layout: torch.memory_format) -> Tensor:
    """A copy's gradient goes back in the other layout, since operations on two unlike layouts are slow."""
    copy = maps.contiguous(memory_format=layout)
    if copy is not maps and copy.requires_grad:
        other = torch.contiguous_format if layout == torch.channels_last else torch.channels_last
        copy.register_hook(lambda gradient: None if gradient is None else gradient.contiguous(memory_format=other))
    return copy


def _goes_dense(maps: Tensor, weight: Tensor, geometry: Geometry) -> bool:
    """On maps of 2×2 pixels, five of the nine products of a 3×3 kernel are with padding."""
    shapes = maps.shape[2:], weight.shape[2:], geometry
    return shapes == ((2, 2), (3, 3), Geometry((1, 1), (1, 1))) and maps.numel() >= LARGE_BATCH


def _goes_by_phases(maps: Tensor, weight: Tensor, geometry: Geometry) -> bool:
    """oneDNN is slow to double an image's sides: up to 30 times, where few channels come out."""
    halves = (geometry.stride, geometry.padding, weight.shape[2:]) == ((2, 2), (1, 1), (4, 4))
    return halves and weight.shape[1] <= (FEW_CHANNELS if maps.numel() >= LARGE_BATCH else COLOURS)


def _goes_by_taps(maps: Tensor, weight: Tensor, geometry: Geometry) -> bool:
    """On small maps, oneDNN's gradient of the weights is slower than a matrix product, most of all in bfloat16."""
    coarse_side = max(maps.shape[2:]) // (1 if geometry.transposed else min(geometry.stride))
    return min(weight.shape[:2]) >= MANY_CHANNELS and coarse_side <= SMALL_SIDE


class _Routed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor | None, geometry: Geometry) -> Tensor:
        ctx.save_for_backward(maps, weight)
        ctx.geometry = geometry
        if geometry.transposed and _goes_by_phases(maps, weight, geometry):
            return _doubled(maps, weight, bias, 2 * maps.shape[2], 2 * maps.shape[3])
        return torch.convolution(maps, weight, bias, *geometry)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (maps, weight), geometry, gradient = ctx.saved_tensors, ctx.geometry, _channels_last(gradient)
        wanted = list(ctx.needs_input_grad[:3])
        found: list[Tensor | None] = [None, None, None]
        if wanted[0] and not geometry.transposed and _goes_by_phases(maps, weight, geometry):
            found[0], wanted[0] = _doubled(gradient, weight, None, *maps.shape[2:]), False
        if wanted[1] and _goes_by_taps(maps, weight, geometry):
            fine, coarse = (gradient, maps) if geometry.transposed else (maps, gradient)
            found[1], wanted[1] = _weight_gradient(fine, coarse, weight.shape, geometry), False
        if wanted[2] and not wanted[1]:
            found[2], wanted[2] = gradient.sum((0, 2, 3)), False
        if any(wanted):
            rest = torch.ops.aten.convolution_backward(gradient, maps, weight, [gradient.shape[1]], *geometry, wanted)
            found = [new if is_wanted else old for old, new, is_wanted in zip(found, rest, wanted, strict=True)]
        return *found, None


def _dense(maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    taps = weight.permute(0, 2, 3, 1).contiguous()
    matrix = torch.cat([taps[:, top : top + 2, left : left + 2] for top in (1, 0) for left in (1, 0)]).flatten(1)
    pixels = functional.linear(maps.permute(0, 2, 3, 1).flatten(1), matrix, None if bias is None else bias.repeat(4))
    return pixels.view(len(maps), 2, 2, -1).permute(0, 3, 1, 2)


def _doubled(maps: Tensor, weight: Tensor, bias: Tensor | None, height: int, width: int) -> Tensor:
    """A transposed 4×4 convolution of stride 2 is four plain 2×2 ones, each giving one corner of every 2×2 square."""
    deep, shallow = weight.shape[:2]
    corners = weight.view(deep, shallow, 2, 2, 2, 2).flip(2, 4).permute(3, 5, 1, 0, 2, 4).reshape(-1, deep, 2, 2)
    squares = torch.convolution(maps, corners, None if bias is None else bias.repeat(4), *Geometry((1, 1), (1, 1)))
    rows = squares.permute(0, 2, 3, 1).unflatten(3, (2, -1)).transpose(2, 3)  # (B, h + 1, 2, w + 1, 2·C)
    whole: Tensor = rows.reshape(len(maps), 2 * rows.shape[1], -1, shallow)
    return whole[:, 1 : height + 1, 1 : width + 1].permute(0, 3, 1, 2).clone(memory_format=torch.channels_last)


def _weight_gradient(fine: Tensor, coarse: Tensor, shape: torch.Size, geometry: Geometry) -> Tensor:
    """For each tap of the kernel, one product over the pairs of pixels that it ties. Padding takes no part."""
    fine, coarse = fine.permute(2, 3, 0, 1), coarse.permute(2, 3, 0, 1)  # (H, W, B, C)
    rows, columns = (
        [_tied(tap - pad, stride, fine.shape[axis], coarse.shape[axis]) for tap in range(shape[2 + axis])]
        for axis, (stride, pad) in enumerate(zip(geometry.stride, geometry.padding, strict=True))
    )
    strips = [(fine[:, of_fine], coarse[:, of_coarse].contiguous()) for of_fine, of_coarse in columns]
    taps = [
        coarse_strip[of_coarse].flatten(0, 2).T @ fine_strip[of_fine].flatten(0, 2)
        for of_fine, of_coarse in rows
        for fine_strip, coarse_strip in strips
    ]
    return torch.stack(taps, 1).view(shape[0], *shape[2:], shape[1]).permute(0, 3, 1, 2)


def _tied(offset: int, stride: int, fine: int, coarse: int) -> tuple[slice, slice]:
    """Along one side: the fine places offset + stride·i that exist, and their i."""
    first = max(-(offset // stride), 0)
    stop = max(min(-((offset - fine) // stride), coarse), first)
    return slice(offset + stride * first, offset + stride * stop, stride), slice(first, stop)
