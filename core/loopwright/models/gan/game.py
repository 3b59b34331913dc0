"""The adversarial losses and their regularisers."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu, softplus

from loopwright.models.gan.block import Adversarial
from loopwright.models.model import Model

GRADIENT_PENALTY = 10.0


class Game(Model):
    def __init__(self, rules: Adversarial) -> None:
        super().__init__()
        self.simultaneous = rules.steps == "simultaneous"
        self._own_rules = self.rules = rules

    def loss_form(self) -> object:
        return self.rules.damping

    def damp(self, extra: float) -> None:
        if self.rules.damping != (damping := self._own_rules.damping + extra):
            self.rules = self._own_rules.changed(damping=damping)


def generator_loss(rules: Adversarial, discriminator: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    score = _scores(discriminator, fake)
    match rules.loss:
        case "non-saturating":
            return softplus(-score).mean()
        case "minimax":
            return -softplus(score).mean()
        case "least-squares":
            return (score - 1).square().mean() / 2
        case "hinge" | "wasserstein-gp":
            return -score.mean()
        case "relativistic":
            with torch.no_grad():
                real_score = _scores(discriminator, real)
            return softplus(real_score - score).mean()


def discriminator_loss(rules: Adversarial, discriminator: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    # No discriminator has batch norm, so real and fake can share one pass.
    both = torch.cat([real, fake]).requires_grad_(bool(rules.r1 or rules.r2))
    scores = _scores(discriminator, both)
    on_real, on_fake = scores.chunk(2)
    match rules.loss:
        case "non-saturating" | "minimax":
            loss = softplus(-on_real).mean() + softplus(on_fake).mean()
        case "least-squares":
            loss = ((on_real - 1).square().mean() + on_fake.square().mean()) / 2
        case "hinge":
            loss = relu(1 - on_real).mean() + relu(1 + on_fake).mean()
        case "relativistic":
            loss = softplus(on_fake - on_real).mean()
        case "wasserstein-gp":
            shares = torch.rand(len(real), *[1] * (real.ndim - 1), device=real.device, dtype=real.dtype)
            between = torch.lerp(real, fake.to(real), shares).requires_grad_()
            steepness = _slopes(_scores(discriminator, between), between).norm(dim=1)
            loss = on_fake.mean() - on_real.mean() + GRADIENT_PENALTY * (steepness - 1).square().mean()
    if rules.r1 or rules.r2:
        at_real, at_fake = _slopes(scores, both).square().sum(1).chunk(2)
        loss = loss + (rules.r1 * at_real.mean() + rules.r2 * at_fake.mean()) / 2
    if rules.damping:
        loss = loss + rules.damping * (on_real.square().mean() + on_fake.square().mean()) / 2
    return loss


def _scores(discriminator: nn.Module, items: Tensor) -> Tensor:
    """The losses are taken in float32 at least, whatever the network computes in."""
    scores: Tensor = discriminator(items)
    return scores.to(torch.promote_types(scores.dtype, torch.float32))


def _slopes(scores: Tensor, items: Tensor) -> Tensor:
    """∇D at each item, as (batch, features). A discriminator of patches counts by its mean score."""
    (gradient,) = torch.autograd.grad(scores.flatten(1).mean(1).sum(), items, create_graph=True)
    return gradient.flatten(1)
