import copy
import json
import random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import loopwright
from diagrams import block, small_ring, with_optimizer
from loopwright import optim
from loopwright.errors import LoopwrightError
from loopwright.plant.kick import kick_test
from loopwright.plant.measured import MeasuredPlant
from loopwright.plant.trials import probe_rig
from loopwright.project.project_file import open_project
from loopwright.training.trainer import Trainer
from networks import bowl, classifier, rig_of

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda p: torch.optim.SGD(p, 0.1), 2),
        (lambda p: torch.optim.SGD(p, 0.0, 0.9), 2 * 1.9),
        (lambda p: torch.optim.SGD(p, 0.1, 0.9, dampening=0.5), 4 * 1.9),
        (lambda p: torch.optim.SGD(p, 0.1, 0.9, nesterov=True), 2 * 1.9 / 2.8),
        (lambda p: optim.SGDM(p, 5.0, 0.5), 3),
        (lambda p: optim.PID(p, 0.1), 2 / (1 + 5 / 1.9 + 10 * 0.2 / 1.9)),  # 2/C(−1)
    ],
)
def test_on_a_quadratic_the_limit_is_the_textbook_one(make, limit):
    loss, params = bowl(np.geomspace(0.01, 40, 30))
    assert loopwright.probe(loss, params).critical_lr(make(params)) == pytest.approx(limit / 40, rel=0.01)


@settings(max_examples=8)
@given(st.floats(0.05, 0.95), st.floats(-0.8, 0.8), st.floats(0.01, 1000))
def test_a_filtered_run_on_a_quadratic_turns_at_the_limit(pole, zero, top):
    def make(params, lr):
        return optim.FilteredSGD(params, lr, b=(1, zero), a=(1, -pole))

    loss, params = bowl([top / 3, top])
    limit = loopwright.probe(loss, params).critical_lr(make(params, 1.0))
    for share in (0.9, 1.1):
        loss, params = bowl([top / 3, top])
        optimizer, losses = make(params, share * limit), []
        for _ in range(300):
            optimizer.zero_grad()
            (value := loss()).backward()
            optimizer.step()
            losses.append(value.item())
        assert (max(losses[-50:]) > max(losses[50:100]) + 1e-20) == (share > 1)


def test_the_curvature_is_the_hessians():
    torch.manual_seed(0)
    model, x, y = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 1)), torch.randn(64, 4), torch.randn(64, 1)

    def loss_at(flat):
        pieces = flat.split([p.numel() for p in model.parameters()])
        weights = {name: one.view_as(p) for (name, p), one in zip(model.named_parameters(), pieces, strict=True)}
        return (torch.func.functional_call(model, weights, x) - y).square().mean()

    hessian = torch.autograd.functional.hessian(loss_at, nn.utils.parameters_to_vector(model.parameters()))
    plant = loopwright.probe(lambda: (model(x) - y).square().mean(), model.parameters())
    assert plant.curvature == pytest.approx(torch.linalg.eigvalsh(hessian)[-1].item(), rel=0.02)


@pytest.mark.parametrize("momentum", [0, 0.9])
def test_torchs_own_optimizer_diverges_above_the_limit_and_not_below(momentum):
    def ends_higher(lr):
        model, loss = classifier()
        optimizer, losses = torch.optim.SGD(model.parameters(), lr, momentum), []
        for _ in range(300):
            optimizer.zero_grad()
            (value := loss(model)).backward()
            optimizer.step()
            losses.append(value.item())
        return not (np.median(losses[-10:]) < 1.3 * losses[0] and max(losses) < 1e6)

    model, loss = classifier()
    plant = loopwright.probe(lambda: loss(model), model.parameters())
    limit = plant.critical_lr(torch.optim.SGD(model.parameters(), 0.1, momentum))
    assert (ends_higher(limit / 3), ends_higher(limit * 3)) == (False, True)
    assert plant.cost <= 200


def test_a_probe_leaves_everything_as_it_was():
    model, loss = classifier(nn.BatchNorm1d(16), nn.Dropout(0.2))
    loss(model).backward()

    def state():
        tensors = [*model.state_dict().values(), *(p.grad for p in model.parameters()), torch.get_rng_state()]
        return [one.tolist() for one in tensors], random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002

    before, optimizer = state(), torch.optim.Adam(model.parameters())
    loopwright.probe(lambda: loss(model), model.parameters()).critical_lr(optimizer)
    assert state() == before
    assert not optimizer.state


def test_bad_input_is_named():
    loss, params = bowl([1.0, 2.0])
    for arguments, cause in [
        ((lambda: loss().item(), params), "tensor of one value"),
        ((lambda: loss().detach(), params), "no gradient"),
        ((lambda: loss() * np.nan, params), "nan"),
        ((loss, iter(())), "no parameters"),
    ]:
        with pytest.raises(LoopwrightError, match=cause):
            loopwright.probe(*arguments)
    with pytest.raises(LoopwrightError, match="got Adagrad"):
        loopwright.probe(loss, params).critical_lr(torch.optim.Adagrad(params))


@pytest.mark.parametrize(("steps", "grows"), [("simultaneous", True), ("alternating", False)])
def test_the_dirac_gan_rings_as_its_equations_say(steps, grows):
    """At the equilibrium the field turns at ½ a radian for each unit of learning rate."""
    project = open_project("example:dirac-gan")
    (name,) = project.diagram.find(type(block("dirac-gan")))
    project = project.with_values({f"{name}.theta": 0.001, f"{name}.psi": 0.001, f"{name}.steps": steps})
    project = with_optimizer(project, block("sgd", lr=0.2))
    plant = MeasuredPlant.from_json(json.loads(json.dumps(probe_rig(Trainer(project, CPU)).as_json())))
    outlook = plant.outlook(project.diagram)
    assert outlook.ringing_steps == pytest.approx(2 * np.pi / 0.1, rel=0.01)
    assert outlook.stability == "marginal"
    assert ("swings double every 139 steps" in outlook.verdict) == grows  # ln 2 / ln √(1 + 0.1²)
    damped = project.with_values({f"{name}.r1": 0.3})
    assert probe_rig(Trainer(damped, CPU)).outlook(damped.diagram).stability == "stable"


def test_after_one_probe_the_limit_follows_the_sliders():
    project = small_ring()
    plant = probe_rig(Trainer(project, CPU))
    faster = project.with_values({"opt_g.lr": 4e-3, "opt_d.lr": 4e-3})
    before, after = (plant.outlook(one.diagram).limits.divergence for one in (project, faster))
    assert before / after == pytest.approx(4)
    wild = plant.outlook(project.with_values({"opt_g.lr": 2e-3 * before}).diagram)
    assert wild.verdict == "Unstable, 2.0× above the limit"


@pytest.mark.parametrize("optimizer", ["sgd", "sgdm", "pid", "lpf-sgd", "hpf-sgd"])
def test_on_a_quadratic_the_kick_follows_the_simulation(optimizer):
    with rig_of(*bowl([0.5, 1, 4]), block(optimizer, lr=0.02)) as rig:
        kick = kick_test(rig)
    assert kick.r_squared > 0.999
    if optimizer == "sgd":
        np.testing.assert_allclose(kick.real, 1 - 0.92 ** np.arange(61), atol=1e-3)


def test_a_probe_and_a_kick_leave_a_run_unchanged():
    plain, probed = (Trainer(small_ring(), CPU) for _ in range(2))
    for step in range(8):
        if step == 4:
            weights = copy.deepcopy(probed.model.state_dict())
            probe_rig(probed)
            kick_test(probed, steps=5)
            torch.testing.assert_close(probed.model.state_dict(), weights, rtol=0, atol=0)
        assert plain.advance() == probed.advance()


def test_a_game_that_explodes_within_its_first_step_is_past_the_limit():
    """Adam's steps have the rate's size, so at a rate of 1 every weight is thrown far beyond its first value."""
    small = {"gan.network": "quick", "gan.width": 4, "gan.batch": 8, "data.source": "starter"}
    trainer = Trainer(open_project("example:paper-gan").with_values(small), CPU)
    assert 1e-3 < 2e-4 * probe_rig(trainer).outlook(trainer.project.diagram).limits.divergence < 1
