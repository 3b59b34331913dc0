"""Small networks as a user's script has them."""

import contextlib

import torch
from torch import nn

from loopwright.diagram.compiler import compile_block
from loopwright.plant.script_rig import PLAYER, ScriptRig


def bowl(curvatures):
    """The loss function and parameters of a quadratic."""
    scales = torch.tensor(curvatures, dtype=torch.float64)
    weights = torch.ones_like(scales, requires_grad=True)
    return lambda: (scales * weights**2).sum() / 2, [weights]


def classifier(*middle):
    """A model, and the loss of a model on a fresh batch."""
    torch.manual_seed(0)
    teacher = torch.randn(8, 4)

    def loss(model):
        x = torch.randn(32, 8)
        return nn.functional.cross_entropy(model(x), (x @ teacher).argmax(1))

    return nn.Sequential(nn.Linear(8, 16), *middle, nn.GELU(), nn.Linear(16, 4)), loss


@contextlib.contextmanager
def rig_of(loss, params, optimizer):
    rig = ScriptRig(loss, params)
    rig.programs = {PLAYER: compile_block(optimizer)}
    with rig.attached():
        yield rig
