"""The quick layers against torch's own."""

import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from loopwright.models import convolution, layers
from loopwright.models.layers import CausalAttention, quicken

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.fixture(scope="module", autouse=True)
def every_route_at_small_sizes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(convolution, "LARGE_BATCH", 0)
        patch.setattr(convolution, "MANY_CHANNELS", 3)
        patch.setattr(layers, "LARGE_PRODUCT", 0)
        patch.setattr(layers, "_is_amd", lambda: True)
        yield


def derivatives(layer, items, order, in_bfloat16=False):
    """The output, the gradients, and for order 2 those of a gradient penalty."""
    items = items.clone().requires_grad_()
    with torch.autocast("cpu", enabled=in_bfloat16):
        output = layer(items.bfloat16() if in_bfloat16 else items).float()
    wanted, mix = [items, *layer.parameters()], torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    first = torch.autograd.grad((output * mix + output.square()).sum(), wanted, create_graph=order == 2)
    second = torch.autograd.grad(sum(part.square().sum() for part in first), wanted) if order == 2 else ()
    return output, *first, *second


def check(layer, shape, order=2):
    torch.manual_seed(0)
    for parameter in layer.parameters():
        nn.init.normal_(parameter, std=0.3)
    items, quick = torch.randn(shape), copy.deepcopy(layer)
    quicken(quick)
    assert type(quick) is not type(layer)
    assert quick.state_dict().keys() == layer.state_dict().keys()
    expected = derivatives(layer, items, order)
    for in_bfloat16, tolerance in ((False, 1e-4), (True, 0.05)):
        for found, wanted in zip(derivatives(quick, items, order, in_bfloat16), expected, strict=True):
            assert found.shape == wanted.shape
            assert (found - wanted).norm() <= tolerance * wanted.norm().clamp(min=1)


@pytest.mark.parametrize("kind", [nn.Conv2d, nn.ConvTranspose2d])
@pytest.mark.parametrize("kernel", [(4, 2, 1), (3, 1, 1), (3, 2, 1), (2, 2, 0)])
@settings(max_examples=6)
@given(st.tuples(*[st.sampled_from([1, 3, 17])] * 2), st.tuples(*[st.integers(2, 9)] * 2), st.booleans())
def test_convolutions(kind, kernel, channels, sides, bias):
    check(kind(*channels, *kernel, bias=bias), (3, channels[0], *sides))


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.Conv2d(4, 5, 3, 1, 1), (3, 4, 2, 2)),
        (nn.Conv2d(4, 5, 3, 1, 1), (3, 4, 1, 1)),
        (nn.Conv2d(4, 5, (3, 2), (1, 2), (2, 0)), (3, 4, 4, 3)),
        (nn.Conv2d(4, 5, 3), (4, 5, 5)),
        (nn.ConvTranspose2d(4, 5, 4, 2, 1), (3, 4, 1, 1)),
        (nn.Linear(7, 5), (6, 7)),
        (nn.Linear(1, 5), (6, 1)),
        (nn.Linear(7, 1, bias=False), (6, 7)),
        (nn.Linear(7, 5), (2, 3, 7)),
        (nn.GroupNorm(6, 6), (3, 6, 4, 5)),
        (nn.GroupNorm(2, 6), (3, 6, 4, 5)),
        (nn.Flatten(), (3, 6, 4, 5)),
    ],
)
def test_other_layers(layer, shape):
    check(layer, shape)


@pytest.mark.parametrize("tokens", [1, 7, 20])
def test_attention(tokens):
    check(CausalAttention(), (3, 2, 2, tokens, 4), order=1)


@pytest.mark.parametrize("options", [{"groups": 2}, {"dilation": 2}, {"padding_mode": "reflect"}, {"padding": "same"}])
def test_an_unusual_convolution_stays_torchs(options):
    quicken(layer := nn.Conv2d(4, 4, 3, **options))
    assert type(layer) is nn.Conv2d


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_is_unbiased_independent_and_seeded(dtype):
    quicken(dropout := nn.Dropout(0.3))
    ones = torch.ones(100_001, 3, dtype=dtype)
    torch.manual_seed(0)
    output = dropout(ones)
    assert output.unique().tolist() == pytest.approx([0, 1 / 0.7], rel=2e-3)
    kept = (output.flatten()[:300_000] > 0).view(-1, 4).T.float()  # four come from each draw
    assert kept.mean(1).tolist() == pytest.approx([0.7] * 4, abs=0.006)
    torch.testing.assert_close(kept.corrcoef(), torch.eye(4), rtol=0, atol=0.015)
    assert not torch.equal(dropout(ones), output)
    torch.manual_seed(0)
    assert torch.equal(dropout(ones), output)
    assert torch.equal(dropout.eval()(ones), ones)
