import copy
import itertools

import numpy as np
import pytest
import torch
from torch import nn
from torch.autograd.function import once_differentiable
from torch.utils.checkpoint import checkpoint

from loopwright import probe, tune
from loopwright.errors import LoopwrightError
from loopwright.plant import rig

torch.manual_seed(0)
X, Y, TOKENS = torch.randn(16, 3), torch.randn(16, 1), torch.randint(5, (4, 4))


def top_eigenvalue(loss, model):
    """From the whole Hessian, by autograd."""
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]

    def flat_gradient(value, **options):
        parts = torch.autograd.grad(value, parameters, materialize_grads=True, **options)
        return torch.cat([part.reshape(-1) for part in parts])

    rows = [flat_gradient(one, retain_graph=True) for one in flat_gradient(loss, create_graph=True)]
    return torch.linalg.eigvalsh(torch.stack(rows))[-1].item()


def mlp():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 6), nn.Tanh(), nn.Linear(6, 1))


def error_of(model):
    return (model(X) - Y).square().mean()


class Awkward(nn.Module):
    """Tied, frozen and unused weights, an LSTM, batch norm and fused attention."""

    def __init__(self, sparse=False):
        super().__init__()
        torch.manual_seed(0)
        self.words, self.places = nn.Embedding(5, 3), nn.Embedding(4, 3, sparse=sparse)
        self.lstm, self.norm, self.head = nn.LSTM(3, 3), nn.BatchNorm1d(4), nn.Linear(3, 5)
        self.head.weight, self.unused = self.words.weight, nn.Linear(2, 2)
        self.lstm.weight_hh_l0.requires_grad_(False)

    def forward(self):
        hidden = self.norm(self.lstm(self.words(TOKENS) + self.places(torch.arange(4)))[0])[:, None]
        hidden = nn.functional.scaled_dot_product_attention(hidden, hidden, hidden)
        return nn.functional.cross_entropy(self.head(hidden).flatten(0, 2), TOKENS.flatten())


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(rig, "LARGE_BYTES", 0)


@pytest.mark.usefixtures("size")
def test_an_awkward_network_is_measured_and_left_as_it_was():
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        expected = top_eigenvalue((dense := Awkward().double())(), dense)
    model = Awkward(sparse=True)
    before = copy.deepcopy(model.state_dict())
    assert probe(model, model.parameters()).curvature == pytest.approx(expected, rel=0.03)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_the_lean_path_agrees_with_the_full_one(monkeypatch):
    def findings():
        plant = probe(lambda: error_of(net), net.parameters())
        reduction = plant._found.plant
        limit = plant.critical_lr(torch.optim.SGD(net.parameters()))
        return reduction.counts[0], [plant.curvature, reduction.modes("model", True)[0][-1], limit]

    net = mlp()
    directions, full = findings()
    monkeypatch.setattr(rig, "LARGE_BYTES", 0)
    assert directions > 1
    assert findings() == (1, pytest.approx(full, rel=0.03))
    model = mlp()
    optimizer = tune(mlp, error_of, steps=50).optimizer(model.parameters())
    for _ in range(50):
        optimizer.step(lambda: optimizer.zero_grad() or error_of(model).backward())
    assert error_of(model) < 0.7 * error_of(mlp())


@pytest.mark.parametrize("form", ["bfloat16", "mixed", "autocast", "checkpointed", "within autocast"])
def test_low_precision_does_not_blur_the_curvature(form):
    model = mlp().bfloat16().float()
    expected = top_eigenvalue(error_of(model), model)
    model.to(torch.bfloat16 if form == "bfloat16" else torch.float32)
    model[2].to(torch.float64 if form == "mixed" else model[0].weight.dtype)
    types = [parameter.dtype for parameter in model.parameters()]

    def loss_fn():
        with torch.autocast("cpu") if form in ("autocast", "checkpointed") else torch.enable_grad():
            hidden = model[:2](X.to(types[0])).to(types[-1])
            out = checkpoint(model[2], hidden, use_reentrant=False) if form == "checkpointed" else model[2](hidden)
        return (out.float() - Y).square().mean()

    with torch.autocast("cpu", enabled=form == "within autocast"):
        assert probe(loss_fn, model.parameters()).curvature == pytest.approx(expected, rel=0.01)
    assert [parameter.dtype for parameter in model.parameters()] == types


class NumpyTanh(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.out = torch.from_numpy(np.tanh(x.detach().numpy()))
        return context.out.clone()

    @staticmethod
    @once_differentiable
    def backward(context, gradient):
        return gradient * (1 - context.out**2)


def changing_batches():
    """The same rows each time, but repeated and with another offset, so that only the loss's value changes."""
    return ((X.repeat(count % 3 + 1, 1), Y.repeat(count % 3 + 1, 1), count) for count in itertools.count())


@pytest.mark.parametrize("operation", ["plain", "custom", "cdist"])
def test_batches_from_an_iterator_need_no_second_derivative(operation):
    model, batches = mlp(), changing_batches()

    def loss_fn():
        x, y, offset = next(batches)
        out = model[2]((NumpyTanh.apply if operation == "custom" else torch.tanh)(model[0](x)))
        misses = torch.cdist(out[:, None], y[:, None]) if operation == "cdist" else out - y
        return misses.view(len(x)).square().mean() + offset

    assert probe(loss_fn, model.parameters()).curvature == pytest.approx(top_eigenvalue(error_of(model), model), 0.02)


def test_what_cannot_be_replayed_says_what_to_do():
    point, scales = torch.ones(3, requires_grad=True), itertools.count(1)

    def loss_fn():
        value = point
        for _ in range(next(scales)):
            value = NumpyTanh.apply(value) * 2
        return value.sum()

    with pytest.raises(LoopwrightError, match="outside loss_fn"):
        probe(loss_fn, [point])
    few = iter([1.0, 2.0, 3.0])
    with pytest.raises(LoopwrightError, match="ran out of batches"):
        probe(lambda: next(few) * point.square().sum(), [point])
