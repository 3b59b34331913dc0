"""What users of `torch.optim` expect of any optimizer."""

import copy
import doctest
import io
import subprocess
import sys

import pytest
import torch
from torch.optim import lr_scheduler

from diagrams import block
from loopwright import optim
from loopwright.diagram.blocks import nesting
from loopwright.errors import LoopwrightError
from loopwright.optim import classes

every_class = pytest.mark.parametrize(
    "cls", [getattr(optim, name) for name in optim.__all__ if name not in ("BlockOptimizer", "from_project")]
)


def network(dtype=torch.float32):
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(3, 5), torch.nn.Tanh(), torch.nn.Linear(5, 1)).to(dtype)


def loss_of(model):
    x = torch.linspace(-1, 1, 24).view(8, 3).to(model[0].weight)
    return (model(x) - x.sum(1, keepdim=True)).square().mean()


def train(model, optimizer, steps, scheduler=None):
    for _ in range(steps):
        optimizer.zero_grad()
        loss_of(model).backward()
        optimizer.step()
        if scheduler:
            scheduler.step()
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach()


@every_class
def test_it_descends(cls):
    model = network()
    before = loss_of(model).item()
    train(model, cls(model.parameters(), lr=0.003), 300)
    # A high-pass filter cannot follow a steady gradient.
    assert (
        loss_of(model).item() == pytest.approx(before, rel=0.05)
        if cls is optim.HighPassSGD
        else loss_of(model) < before / 2
    )


@every_class
def test_gradients_are_left_alone_and_missing_ones_skipped(cls):
    used, unused = torch.ones(4, requires_grad=True), torch.ones(4, requires_grad=True)
    optimizer = cls([used, unused], lr=0.1, weight_decay=0.1)
    used.grad = gradient = torch.arange(4.0)
    for _ in range(3):
        optimizer.step()
    assert used.grad is gradient
    assert gradient.tolist() == [0, 1, 2, 3]
    assert (used != 1).all()
    assert (unused == 1).all()
    assert unused not in optimizer.state


def test_a_skipped_parameter_keeps_its_own_step_count():
    results = []
    for cls in (optim.Adam, torch.optim.Adam):
        early, late = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
        optimizer = cls([early, late], lr=0.1)
        for step in range(8):
            early.grad, late.grad = early.detach().clone(), late.detach().clone() if step % 3 == 2 else None
            optimizer.step()
        results.append(torch.cat([early, late]))
    torch.testing.assert_close(*results)


@every_class
def test_groups_have_their_own_settings(cls):
    together, apart = network(), network()
    grouped = cls([{"params": together[0].parameters(), "lr": 0.002, "weight_decay": 0.3}], lr=0.01)
    grouped.add_param_group({"params": together[2].parameters()})
    separate = [cls(apart[0].parameters(), lr=0.002, weight_decay=0.3), cls(apart[2].parameters(), lr=0.01)]
    for _ in range(5):
        apart.zero_grad()
        loss_of(apart).backward()
        for optimizer in separate:
            optimizer.step()
    assert torch.equal(train(together, grouped, 5), train(apart, None, 0))


@every_class
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_state_dict_resumes_exactly_without_pickle(cls, dtype):
    model = network(dtype)
    optimizer = cls(model.parameters(), lr=0.003)
    train(model, optimizer, 7)
    file, twin = io.BytesIO(), copy.deepcopy(model)
    torch.save(optimizer.state_dict(), file)
    resumed = cls(twin.parameters(), lr=1)
    resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert torch.equal(train(model, optimizer, 7), train(twin, resumed, 7))


SCHEDULERS = [
    lambda optimizer: lr_scheduler.StepLR(optimizer, 3, 0.5),
    lambda optimizer: lr_scheduler.CosineAnnealingLR(optimizer, 10),
    lambda optimizer: lr_scheduler.LambdaLR(optimizer, lambda step: step / 10),
    lambda optimizer: lr_scheduler.OneCycleLR(optimizer, 0.05, total_steps=20),  # moves the momentum too
]


@pytest.mark.parametrize("schedule", SCHEDULERS)
@pytest.mark.parametrize(("name", "options"), [("SGD", {"momentum": 0.9}), ("AdamW", {})])
def test_schedulers_act_as_on_torchs_own(schedule, name, options):
    results = []
    for module in (optim, torch.optim):
        model = network()
        optimizer = getattr(module, name)(model.parameters(), lr=0.02, **options)
        results.append(train(model, optimizer, 15, schedule(optimizer)))
    torch.testing.assert_close(*results)


@every_class
def test_a_rate_scheduled_to_zero_stops_the_weights(cls):
    model = network()
    optimizer = cls(model.parameters(), lr=0.003)
    scheduler = lr_scheduler.StepLR(optimizer, 2, 0.0)
    start, halted = train(model, None, 0), train(model, optimizer, 2, scheduler)
    assert not torch.equal(start, halted)
    assert torch.equal(train(model, optimizer, 3, scheduler), halted)


def test_a_closure_gives_the_loss():
    model = network()
    expected = loss_of(model).item()

    def closure():
        loss = loss_of(model)
        loss.backward()
        return loss

    with torch.no_grad():
        assert optim.PID(model.parameters(), 1e-3).step(closure).item() == expected


def test_autograd_notices_the_update():
    weight = torch.ones(3, requires_grad=True)
    loss, weight.grad = weight.square().sum(), torch.ones(3)
    optim.SGD([weight], 0.1).step()
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@pytest.mark.parametrize(
    "weight",
    [
        torch.tensor(1.0),
        torch.ones(0),
        torch.arange(24.0).view(2, 3, 2, 2).contiguous(memory_format=torch.channels_last),
        torch.tensor([1 + 2j, 3 - 1j]),
    ],
    ids=["scalar", "empty", "channels-last", "complex"],
)
def test_unusual_tensors(weight):
    ours, theirs = weight.clone(), weight.clone()
    for tensor, optimizer in ((ours, optim.Adam([ours], 0.1)), (theirs, torch.optim.Adam([theirs], 0.1))):
        for _ in range(3):
            tensor.grad = tensor - 2
            optimizer.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lr": -1}, "lr"),
        ({"lr": float("nan")}, "finite"),
        ({"momentum": 1}, "momentum"),
        ({"kp_rules": ["ZO"]}, "7 rows"),
    ],
)
def test_bad_settings_are_value_errors(options, cause):
    with pytest.raises(ValueError, match=cause):
        optim.FuzzyPID([torch.ones(1)], **{"lr": 0.1} | options)
    with pytest.raises(LoopwrightError, match=cause):
        optim.FuzzyPID([{"params": [torch.ones(1)], **options}], 0.1)


@pytest.mark.parametrize(
    ("cls", "kind"),
    [(optim.SGDM, "sgdm"), (optim.PID, "pid"), (optim.FuzzyPID, "fuzzy-pid"), (optim.HighPassSGD, "hpf-sgd")],
)
def test_a_class_has_its_blocks_defaults(cls, kind):
    assert cls([torch.ones(1)], lr=0.5).defaults == dict(block(kind, lr=0.5))


@pytest.mark.parametrize("module", [classes, nesting])
def test_the_examples_in_docstrings(module):
    result = doctest.testmod(module)
    assert result.attempted
    assert not result.failed


def test_the_classes_load_no_heavy_library():
    code = "import sys; from loopwright import optim; optim.PID; print(*{'numba','control','PySide6'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
