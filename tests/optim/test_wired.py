"""Optimizers that users wire themselves, on both back ends."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from diagrams import OPTIMIZERS, block, diagram
from loopwright.diagram import sweep
from loopwright.diagram.blocks.nesting import Wiring
from loopwright.diagram.compiler import compile_block, compile_controllers
from loopwright.optim.threads import _parallel_for
from loopwright.optim.update import apply_update
from loopwright.training.devices import available_devices

GRADIENTS = torch.randn(25, 2, 300, generator=torch.Generator().manual_seed(0))


def controller(blocks, wires):
    wired = diagram({"net": block("one-player-plant"), **blocks}, wires)
    return compile_controllers(wired, "net", wired.block("net"))["model"]


def trained(program, weights):
    state = {}
    for gradient in GRADIENTS:
        apply_update(program, [(weights, gradient.to(weights), state)])
    return weights.cpu()


def by_torch(optimizer, before_step=lambda weights: None, **options):
    weights = torch.ones(2, 300)
    stepper = optimizer([weights], **options)
    for gradient in GRADIENTS:
        weights.grad = gradient.clone()
        before_step(weights)
        stepper.step()
    return weights


def test_feedback_builds_momentum():
    program = controller(
        {"sum": block("sum", weights=(1, 0.9)), "delay": block("delay"), "lr": block("gain", gain=0.1)},
        "net.gradient>sum.in1 sum.out>delay.in delay.out>sum.in2 sum.out>lr.in lr.out>net.update",
    )
    torch.testing.assert_close(trained(program, torch.ones(2, 300)), by_torch(torch.optim.SGD, lr=0.1, momentum=0.9))


def test_parallel_branches_and_the_weights_port_build_adamw():
    program = controller(
        {
            "mean": block("momentum", form="unbiased mean"),
            "rms": block("rms-normalise"),
            "sum": block("sum", weights=(0.1, 0.02)),
        },
        "net.gradient>mean.in mean.out>rms.in net.gradient>rms.of "
        "rms.out>sum.in1 net.weights>sum.in2 sum.out>net.update",
    )
    torch.testing.assert_close(
        trained(program, torch.ones(2, 300)), by_torch(torch.optim.AdamW, lr=0.1, weight_decay=0.2)
    )


def test_a_norm_clip_spans_every_tensor_and_leaves_memory_in_step():
    program = controller(
        {"clip": block("clip", by="norm", limit=24), "sgd": block("sgdm", lr=0.1)},
        "net.gradient>clip.in clip.out>sgd.gradient sgd.update>net.update",
    )
    weights, states = torch.ones(2, 300), [{}, {}]
    for gradient in GRADIENTS:
        apply_update(program, list(zip(weights, gradient, states, strict=True)))
    expected = by_torch(torch.optim.SGD, lambda w: torch.nn.utils.clip_grad_norm_(w, 24), lr=0.1, momentum=0.9)
    torch.testing.assert_close(weights, expected)


def test_a_scope_gives_the_rms():
    program = controller(
        {"lr": block("gain", gain=2), "scope": block("scope")}, "net.gradient>lr.in lr.out>net.update lr.out>scope.in"
    )
    found = apply_update(program, [(torch.ones(2, 300), GRADIENTS[0], {})])
    assert found == {"scope/scope": pytest.approx(2 * GRADIENTS[0].square().mean().sqrt().item())}


def test_noise_is_seeded_and_fresh_at_each_step():
    def draws(seed):
        weights, state = torch.zeros(2, 5000), {}
        for row in weights:
            apply_update(compile_block(block("noise", deviation=2)), [(row, torch.zeros(5000), state)], [seed])
        return weights

    assert torch.equal(draws(1), draws(1))
    assert not torch.equal(draws(1), draws(2))
    assert draws(1).std().item() == pytest.approx(2, rel=0.05)
    assert abs(torch.corrcoef(draws(1))[0, 1]) < 0.05


def test_memory_outlives_a_change_of_structure():
    weights, state = torch.zeros(1), {}
    for steps, gradient in [(1, 5.0), (2, 7.0), (2, 0.0), (2, 0.0)]:
        apply_update(compile_block(block("delay", steps=steps)), [(weights, torch.tensor([gradient]), state)])
    assert weights.item() == -12


def test_memory_keeps_running_while_a_gain_is_zero():
    weights, state = torch.zeros(1), {}
    for lr in (0, 0, 1):
        program = controller({"sgd": block("sgdm", lr=lr)}, "net.gradient>sgd.gradient sgd.update>net.update")
        apply_update(program, [(weights, torch.ones(1), state)])
    assert weights.item() == pytest.approx(-(1 + 0.9 + 0.81))


# Random series, parallel and feedback wirings, each with the filter that it should come to.
LEAVES = st.one_of(
    st.floats(-2, 2).map(lambda gain: (block("gain", gain=gain), [gain], [1])),
    st.floats(0, 0.9).map(lambda mu: (block("momentum", momentum=mu), [1], [1, -mu])),
    st.sampled_from([(block("derivative"), [1, -1], [1]), (block("delay"), [0, 1], [1])]),
)


@st.composite
def joined(draw, parts):
    (first, b1, a1), (second, b2, a2) = draw(parts), draw(parts)
    mul, add, wiring = np.convolve, np.polynomial.polynomial.polyadd, Wiring()
    x = wiring.input("in")
    match draw(st.sampled_from(["series", "parallel", "feedback"])):
        case "series":
            y, b, a = wiring.add("b", second, wiring.add("a", first, x)), mul(b1, b2), mul(a1, a2)
        case "parallel":
            y = wiring.add("sum", block("sum"), wiring.add("a", first, x), wiring.add("b", second, x))
            b, a = add(mul(b1, a2), mul(b2, a1)), mul(a1, a2)
        case "feedback":
            y = wiring.add("a", first, wiring.add("sum", block("sum", weights=(1, -0.05)), x, "delay.out"))
            wiring.add("delay", block("delay"), wiring.add("b", second, y))
            b, a = mul(b1, a2), add(mul(a1, a2), mul([0, 0.05], mul(b1, b2)))
    wiring.output("out", y)
    return block("subdiagram", diagram=wiring.diagram()), b, a


@given(st.recursive(LEAVES, joined, max_leaves=6))
def test_any_linear_wiring_trains_as_its_transfer_function(case):
    wired, b, a = case
    expected = -signal.lfilter(b, a, GRADIENTS.double().numpy(), axis=0).sum(axis=0)
    found = trained(compile_block(wired), torch.zeros(2, 300, dtype=torch.float64))
    np.testing.assert_allclose(found, expected, atol=1e-7 * (1 + np.abs(expected).max()))


@pytest.mark.parametrize("device", ["cpu", "cuda:0", "mps"])
@pytest.mark.parametrize(
    "one",
    [
        *(block(kind, lr=0.01, weight_decay=0.1) for kind in OPTIMIZERS),
        block("clip", by="norm"),
        block("clip"),
        block("delay", steps=3),
        block("gain", gain=0),
    ],
    ids=lambda one: one.kind,
)
def test_the_torch_back_end_agrees_with_the_compiled_one(one, device):
    if device not in available_devices():
        pytest.skip(f"needs {device}")
    strided = torch.ones(300, 2, device=device).T  # the compiled kernel takes only contiguous tensors
    program = compile_block(one)
    torch.testing.assert_close(trained(program, strided), trained(program, torch.ones(2, 300)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["adam", "fuzzy-pid"])
def test_threads_change_neither_the_weights_nor_the_scopes(kind):
    program = controller(
        {"clip": block("clip", by="norm"), "opt": block(kind), "scope": block("scope")},
        "net.gradient>clip.in clip.out>opt.gradient opt.update>net.update opt.update>scope.in",
    )
    sizes, before = [3, 0, 100_003, 4096, 17, 50_000], torch.get_num_threads()
    gradients = torch.randn(2, sum(sizes), generator=torch.Generator().manual_seed(0))

    def stepped(threads, sizes):
        weights, states = torch.zeros(sum(sizes)), [{} for _ in sizes]
        torch.set_num_threads(threads)
        try:
            entries = (list(zip(weights.split(sizes), one.split(sizes), states, strict=True)) for one in gradients)
            return weights, [apply_update(program, entry) for entry in entries]
        finally:
            torch.set_num_threads(before)

    weights, scopes = stepped(1, sizes)
    for threads in (2, 5):
        other_weights, other_scopes = stepped(threads, sizes)
        assert torch.equal(other_weights, weights)
        assert other_scopes == scopes
    torch.testing.assert_close(stepped(3, [sum(sizes)])[0], weights, atol=1e-9, rtol=1e-5)
    assert weights.count_nonzero() == len(weights)
    assert _parallel_for() is not None


def test_gains_compile_nothing(monkeypatch):
    monkeypatch.setattr(sweep, "FUSED_FROM", 0)

    def step(**gains):
        apply_update(compile_block(block("fuzzy-pid", **gains)), [(torch.zeros(3), torch.ones(3), {})])
        return sweep._fused.cache_info().misses

    assert step() == step(lr=0.3, kp=2, ki=1, kd=7, momentum=0.5, phi=2, span=0.1)


def test_look_ups_in_series_and_at_other_scales_agree_with_torch():
    wiring = Wiring()
    x = wiring.input("in")
    wiring.add("first", block("fuzzy-gains"), x, x)
    wiring.add("beside", block("fuzzy-gains", phi=0.5), x, x)
    wiring.add("after", block("fuzzy-gains", phi=1), "first.ki", "beside.kd")
    wiring.output("out", wiring.add("sum", block("sum"), "after.kp", "beside.kp"))
    program = compile_block(block("subdiagram", diagram=wiring.diagram()))
    torch.testing.assert_close(trained(program, torch.ones(2, 300)), trained(program, torch.ones(300, 2).T))


def test_sizes_that_do_not_match_are_refused_before_any_weight_moves():
    program, state, weights = compile_block(block("adam")), {}, torch.zeros(40)
    apply_update(program, [(torch.zeros(3), torch.ones(3), state)])
    with pytest.raises(ValueError, match="not that of a parameter with 40 weights"):
        apply_update(program, [(weights, torch.ones(40), {}), (weights, torch.ones(40), state)])
    with pytest.raises(ValueError, match="cannot take a gradient of 3 numbers"):
        apply_update(program, [(weights, torch.ones(3), {})])
    assert not weights.any()


def test_an_idle_weights_momentum_ends_at_zero_and_not_among_the_subnormal_numbers():
    program, weights, state = compile_block(block("sgdm", momentum=0.9)), torch.zeros(3), {}
    for gradient in [1e-37] + [0] * 200:
        apply_update(program, [(weights, torch.full([3], float(gradient)), state)])
    assert not state["memory"].any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_fused_loop_gives_the_interpreters_numbers(monkeypatch, dtype):
    blocks = {"clip": block("clip", by="norm"), "noise": block("noise"), "scope": block("scope")}
    wires = "net.gradient>clip.in clip.out>noise.in noise.out>opt.gradient opt.update>net.update"
    kind = "fuzzy-pid" if dtype is torch.float32 else "nadam"
    program = controller(blocks | {"opt": block(kind, weight_decay=0.1)}, f"{wires} opt.update>scope.in")
    sizes = [5000, 0, 300]
    gradients = torch.randn(4, sum(sizes), generator=torch.Generator().manual_seed(0), dtype=dtype)

    def stepped():
        weights, states = torch.ones(sum(sizes), dtype=dtype), [{} for _ in sizes]
        entries = (list(zip(weights.split(sizes), one.split(sizes), states, strict=True)) for one in gradients)
        return [apply_update(program, entry) for entry in entries], weights.tolist()

    interpreted, before = stepped(), sweep._fused.cache_info().misses
    monkeypatch.setattr(sweep, "FUSED_FROM", 0)
    assert stepped() == interpreted
    assert sweep._fused.cache_info().misses == before + 2  # the norm's sweep, and the update's
