"""The step that a GPU replays. On the CPU, a tape of torch's operations stands in for the CUDA graph."""

import functools

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from diagrams import block, governed, small_ring, with_optimizer
from loopwright.diagram.editing import insert
from loopwright.models import batches
from loopwright.models.gan.model import GanModel
from loopwright.models.model import Model
from loopwright.plant.probing import glance
from loopwright.project.project_file import open_project
from loopwright.training import rounded
from loopwright.training.capture import SETTLING_STEPS, Replaying, record_cuda_graph
from loopwright.training.trainer import Trainer

CPU = torch.device("cpu")
aten = torch.ops.aten
HOST_TRAFFIC = {aten._local_scalar_dense.default, aten.nonzero.default, aten.lift_fresh.default, aten.equal.default}
SMALL = {
    "gan-ring": {"gan.width": 2, "gan.batch": 8, "data.points": 100, "gan.loss": "wasserstein-gp", "gan.r1": 0.1},
    "gan-mnist": {"gan.width": 2, "gan.batch": 2, "gan.steps": "simultaneous"},
    "cyclegan-digits": {"cyclegan.width": 2, "cyclegan.batch": 2},
    "ddpm-grid": {"ddpm.width": 4, "ddpm.batch": 4, "data.points": 100, "ddpm.conditional": True},
    "gpt-facts": {"gpt.width": 4, "gpt.heads": 1, "gpt.layers": 1, "gpt.batch": 2, "data.sentences": 20},
}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


class Tape(TorchDispatchMode):
    """Like a graph, it repeats operations on the very same tensors, runs no Python, and allows no host traffic."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        masks = function is aten.index.Tensor and any(
            one is not None and one.dtype == torch.bool for one in arguments[1]
        )
        if masks or function in HOST_TRAFFIC:
            raise RuntimeError(f"{function} is not permitted in a capture")
        made = function(*arguments, **options or {})
        if not (function.is_view or torch.Tag.inplace_view in function.tags):
            arguments, options, places = tree_map_only(torch.Tensor, torch.detach, (arguments, options or {}, made))
            self.calls.append((functools.partial(function, *arguments, **options), tree_leaves(places)))
        return made

    @torch.no_grad()
    def replay(self):
        for call, made in self.calls:
            for fixed, new in zip(made, tree_leaves(call()), strict=True):
                if isinstance(fixed, torch.Tensor):
                    fixed.data.copy_(new)


def record(work, device):
    with Tape() as tape:
        work()
    return tape.replay


@pytest.fixture(autouse=True)
def layers_as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(Model, "takes_quick_layers", False)


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=needs_cuda)])
def pair(request):
    """Gives an eager trainer and a replaying one."""

    def make(project, recorder=record if request.param == "cpu" else record_cuda_graph):
        eager, replayed = (Trainer(project, torch.device(request.param)) for _ in range(2))
        eager.replaying, replayed.replaying = None, Replaying(replayed, recorder)
        return eager, replayed

    return make


def keep_pace(eager, replayed, steps):
    tolerance = 1e-4 if eager.device == CPU else 1e-2  # a GPU convolves with 10 bits, and sums in any order
    for _ in range(steps):
        assert replayed.advance() == pytest.approx(eager.advance(), rel=tolerance, abs=tolerance / 100)
    for name, player in eager.players.items():
        assert (replayed.players[name].weights - player.weights).norm() <= tolerance * player.weights.norm()


def wired(project, **blocks):
    diagram = project.diagram
    for name, one in blocks.items():
        wire = next(wire for wire in diagram.wires if wire.target == "gan.generator_update")
        diagram = insert(diagram.add(name, one), name, wire)
    return project.changed(diagram=diagram)


@pytest.mark.parametrize("example", SMALL)
def test_each_model_replays_its_eager_steps_across_a_probe(pair, example):
    eager, replayed = pair(open_project(f"example:{example}").with_values(SMALL[example]))
    keep_pace(eager, replayed, SETTLING_STEPS + 1)
    with replayed.borrowed():
        replayed.take_step()
    keep_pace(eager, replayed, 2)
    assert replayed.replaying.replays == 3


@pytest.mark.parametrize(
    ("kind", "values"), [("radam", {"opt_g.beta1": 0.2}), ("pid", {"opt_g.kd": 3}), ("fuzzy-pid", {"opt_g.phi": 0.3})]
)
def test_sliders_and_schedules_need_no_new_capture(pair, kind, values):
    eager, replayed = pair(with_optimizer(small_ring(), block(kind, lr=1e-3)))
    keep_pace(eager, replayed, SETTLING_STEPS + 1)
    glance(replayed)
    for trainer in (eager, replayed):
        trainer.retune(values | {"opt_d.lr": 0.01})
    keep_pace(eager, replayed, 4)
    assert replayed.replaying.replays == 5


def test_bfloat16_is_replayed_from_freshly_rounded_weights(pair, monkeypatch):
    if torch.cuda.is_available() and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("needs a GPU with bfloat16")
    monkeypatch.setattr(GanModel, "suits_bfloat16", lambda _: True)
    monkeypatch.setattr(rounded, "FEWEST", 0)
    eager, replayed = pair(small_ring(training__precision="bfloat16"))
    keep_pace(eager, replayed, SETTLING_STEPS + 3)
    assert replayed.replaying.replays == 3


def test_norms_and_scopes_are_measured_on_the_device(pair):
    project = wired(small_ring(), clip=block("clip", limit=1e-3, by="norm"))
    diagram = project.diagram.add("scope", block("scope")).connect("clip.out", "scope.in")
    eager, replayed = pair(project.changed(diagram=diagram))
    keep_pace(eager, replayed, SETTLING_STEPS + 2)
    assert replayed.replaying.replays == 2
    assert len(replayed.advance()) == 5


@pytest.mark.parametrize(
    "change", [lambda trainer: trainer.damp(0.5), lambda trainer: trainer.retune({"opt_g.weight_decay": 0.5})]
)
def test_a_new_loss_or_wiring_is_captured_again(pair, change):
    eager, replayed = pair(small_ring())
    keep_pace(eager, replayed, SETTLING_STEPS + 1)
    change(eager), change(replayed)
    keep_pace(eager, replayed, SETTLING_STEPS + 2)
    assert replayed.replaying.replays == 3


def test_a_governor_goes_back_under_replays(pair):
    eager, replayed = pair(governed(open_project("example:ddpm-grid").with_values(SMALL["ddpm-grid"])))
    keep_pace(eager, replayed, 10)
    for trainer in (eager, replayed):
        trainer.players["model"].weights.fill_(torch.nan)
        trainer.advance()
        assert trainer.governing.actions[-1]["action"] == "back"
    before = replayed.replaying.replays
    keep_pace(eager, replayed, 6)
    assert replayed.replaying.replays > before > 0


def test_what_needs_python_is_stepped_eagerly(pair):
    on_j = open_project("example:gpt-facts").with_values(SMALL["gpt-facts"] | {"gpt.objective": "J"})
    for project in (wired(small_ring(), noise=block("noise")), on_j):
        eager, replayed = pair(project)
        keep_pace(eager, replayed, SETTLING_STEPS + 1)
        assert replayed.replaying.replays == 0
    heard, (eager, replayed) = [], pair(small_ring(training__sample_every=5))
    replayed.observers.append(lambda _: heard.append(replayed.step + 1))
    keep_pace(eager, replayed, 6)
    assert (set(heard), replayed.replaying.replays) == ({1, 2, 3, 5}, 2)


def fails_halfway(work, device):
    work()
    raise RuntimeError("out of memory")


def freezes_the_noise(work, device):
    return lambda: (torch.manual_seed(0), work())


@pytest.mark.parametrize("recorder", [fails_halfway, freezes_the_noise, lambda *_: lambda: None])
def test_a_failed_or_faithless_capture_changes_no_number(pair, recorder):
    eager, replayed = pair(small_ring(), recorder)
    with pytest.warns(UserWarning, match="without a CUDA graph") as heard:
        keep_pace(eager, replayed, SETTLING_STEPS + 3)
    assert (len(heard), replayed.replaying.replays) == (1, 0)


def test_a_loss_that_waits_for_the_device_is_not_captured(pair):
    eager, replayed = pair(small_ring())
    loss = replayed.model.loss
    replayed.model.loss = lambda player, batch: loss(player, batch) + 0 * batch.sum().item()
    with pytest.warns(UserWarning, match="without a CUDA graph"):
        keep_pace(eager, replayed, SETTLING_STEPS + 2)


@needs_cuda
def test_random_numbers_work_after_a_spoilt_capture():
    device, calls = torch.device("cuda:0"), iter([False, True])

    def work():
        noise = torch.randn(3, device=device)
        if next(calls):
            noise.tolist()

    with pytest.raises(RuntimeError):
        record_cuda_graph(work, device)
    assert torch.cuda.current_stream(device) == torch.cuda.default_stream(device)
    assert torch.randn(3, device=device).isfinite().all()


def test_data_kept_on_the_device_gives_the_same_batches(monkeypatch):
    (data,) = Trainer(open_project("example:gan-mnist").with_values(SMALL["gan-mnist"]), CPU).data
    drawn = batches.Batches(data, 8)
    assert batches.is_kept_on(torch.device("cuda"), data)
    expected = drawn.items(1, 7, CPU)
    monkeypatch.setattr(batches, "is_kept_on", lambda *_: True)
    assert torch.equal(drawn.items(1, 7, CPU), expected)
