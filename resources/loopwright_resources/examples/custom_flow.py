"""A template for one network and its loss. As it stands: flow matching, on points or small images."""

import math

import torch
from torch import nn


class Flow(nn.Module):
    """The velocity that carries noise, at time 0, to data, at time 1."""

    def __init__(self, shape, hidden):
        super().__init__()
        self.shape, size = shape, math.prod(shape)
        self.layers = nn.Sequential(nn.Linear(size + 1, hidden), nn.SiLU())
        self.layers.extend([nn.Linear(hidden, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU()])
        self.layers.append(nn.Linear(hidden, size))

    def forward(self, x, time):
        return self.layers(4 * torch.cat([x, time], dim=1))  # the factor sharpens the first layer


def networks(shape, hidden=96):
    """Return an nn.Module. `shape` is that of one item: (2,) for points, (channels, height, width) for images."""
    return Flow(shape, hidden)


def loss(model, batch):
    """Return one number. Images come in [-1, 1]. Add an argument `labels` to get those too."""
    data = batch.flatten(1)
    noise, time = torch.randn_like(data), torch.rand_like(data[:, :1])
    return (model(noise.lerp(data, time), time) - (data - noise)).square().mean()


def sample(model, count, temperature=1.0):
    """Optional. Return `count` items like the data. With `temperature`, the slider for alpha chooses that too."""
    x = temperature * torch.randn(count, math.prod(model.shape), device=next(model.parameters()).device)
    for step in range(20):
        x = x + model(x, torch.full_like(x[:, :1], step / 20)) / 20
    return x.unflatten(1, model.shape)
