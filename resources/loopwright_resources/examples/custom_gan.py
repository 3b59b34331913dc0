"""A template for a game of two networks. As it stands: a plain GAN, on points or small images."""

import math

import torch
from torch import nn
from torch.nn.functional import softplus

LATENT = 8


def layers(inputs, hidden, outputs):
    middle = [nn.Linear(hidden, hidden), nn.LeakyReLU(0.2), nn.Linear(hidden, hidden), nn.LeakyReLU(0.2)]
    return nn.Linear(inputs, hidden), nn.LeakyReLU(0.2), *middle, nn.Linear(hidden, outputs)


def networks(shape, hidden=128):
    """Return the generator and the discriminator. `shape` is (2,) for points, (channels, height, width) for images."""
    size = math.prod(shape)
    generator = nn.Sequential(*layers(LATENT, hidden, size), nn.Unflatten(1, shape))
    return generator, nn.Sequential(nn.Flatten(), *layers(size, hidden, 1))


def discriminator_loss(generator, discriminator, batch):
    """Return one number. Images come in [-1, 1]. Add an argument `labels` to get those too."""
    fake = sample(generator, len(batch)).detach()
    return softplus(-discriminator(batch)).mean() + softplus(discriminator(fake)).mean()


def generator_loss(generator, discriminator, batch):
    return softplus(-discriminator(sample(generator, len(batch)))).mean()


def sample(generator, count, temperature=1.0):
    """Optional. Return `count` items like the data. With `temperature`, the slider for alpha chooses that too."""
    return generator(temperature * torch.randn(count, LATENT, device=next(generator.parameters()).device))
