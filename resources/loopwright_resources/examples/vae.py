"""A variational autoencoder (Kingma and Welling 2013) for images of any size."""

import math

import torch
from torch import nn


class VAE(nn.Module):
    def __init__(self, shape, latent, hidden, beta):
        super().__init__()
        self.latent, self.beta = latent, beta
        size = math.prod(shape)
        self.encoder = nn.Sequential(nn.Flatten(), *layers(size, hidden, 2 * latent))
        self.decoder = nn.Sequential(*layers(latent, hidden, size), nn.Unflatten(1, shape))


def layers(inputs, hidden, outputs):
    return nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU(), nn.Linear(hidden, outputs)


def networks(shape, latent=12, hidden=256, beta=1.0):
    """`shape` is that of one item: (channels, height, width). The block's options set the rest."""
    return VAE(shape, latent, hidden, beta)


def loss(model, batch):
    """The negative ELBO, in nats an image. Pixels come in [-1, 1]."""
    mean, log_variance = model.encoder(batch).chunk(2, dim=1)  # (B, latent) each
    z = mean + (log_variance / 2).exp() * torch.randn_like(mean)
    logits = model.decoder(z)  # (B, C, H, W)
    reconstruction = nn.functional.binary_cross_entropy_with_logits(logits, (batch + 1) / 2, reduction="sum")
    divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
    return (reconstruction + model.beta * divergence) / len(batch)


def sample(model, count, temperature=1.0):
    """A low temperature keeps to typical latents. The slider for alpha chooses it."""
    z = temperature * torch.randn(count, model.latent, device=next(model.parameters()).device)
    return 2 * (3 * model.decoder(z)).sigmoid() - 1  # the 3 sharpens each pixel, whose mean is a blur
