import copy
import io
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import distributed, nn

from diagrams import block, diagram
from loopwright import optim, probe, watch
from loopwright.errors import LoopwrightError
from loopwright.project.project import Project
from loopwright.project.project_file import open_project, save_project
from loopwright.project.run import Run

DATA = torch.randn(256, 4, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def chain(tmp_path):
    """Saves a project whose blocks stand in a row."""

    def saved(*blocks):
        names = {f"b{index}": one for index, one in enumerate(blocks)}
        ports = [f"{name}.{one.inputs()[0].name} {name}.{one.outputs()[0].name}" for name, one in names.items()]
        wires = ">".join(["net.gradient", *ports, "net.update"])
        save_project(Project(diagram=diagram({"net": block("one-player-plant"), **names}, wires)), tmp_path / "a.loop")
        return tmp_path / "a.loop"

    return saved


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 8, bias=False), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 1))


def loss_of(model):
    x = DATA[torch.randint(256, (32,))]
    return (model(x).float() - x.sum(1, keepdim=True)).square().mean()


def train(model, optimizer, steps, before=lambda: None, after=lambda loss: None):
    for step in steps:
        torch.manual_seed(step + 1000 * (distributed.is_initialized() and distributed.get_rank()))
        optimizer.zero_grad()
        loss = loss_of(model)
        loss.backward()
        before()
        optimizer.step()
        after(loss)
    return loss.item()


def weights(model):
    return nn.utils.parameters_to_vector(model.parameters()).detach()


def test_groups_and_a_scheduler_act_as_on_torchs_own(chain):
    path, ends = chain(block("adamw", lr=0.01)), []
    for make in (lambda groups: optim.from_project(path, groups), lambda groups: torch.optim.AdamW(groups, 0.01)):
        model = network()
        optimizer = make([{"params": model[:2].parameters(), "weight_decay": 0.3}, {"params": model[3].parameters()}])
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, [0.05, 0.01], total_steps=21)
        train(model, optimizer, range(20), after=lambda _, schedule=schedule: schedule.step())
        ends.append(weights(model))
    torch.testing.assert_close(*ends)


def test_a_loop_of_parts_has_a_factor_for_its_rate(chain):
    ours, theirs = network(), network()
    optimizer = optim.from_project(chain(block("momentum"), block("gain", gain=0.02)), ours.parameters())
    optimizer.param_groups[0]["lr"] *= 0.5
    train(ours, optimizer, range(15))
    train(theirs, torch.optim.SGD(theirs.parameters(), 0.01, 0.9), range(15))
    torch.testing.assert_close(weights(ours), weights(theirs))
    assert copy.deepcopy(optimizer).step() is None
    with pytest.raises(LoopwrightError, match="weight_decay"):
        optimizer.add_param_group({"params": theirs.parameters(), "weight_decay": 0.1})

    point = torch.ones(1, requires_grad=True)
    assert 0.02 * probe(lambda: point.square().sum(), [point]).critical_lr(optimizer) == pytest.approx(1.9, rel=0.01)


def test_players_must_be_named():
    with pytest.raises(LoopwrightError, match="player="):
        optim.from_project("example:gan-ring", network().parameters())
    with pytest.raises(LoopwrightError, match="Did you mean 'generator'"):
        optim.from_project("example:gan-ring", network().parameters(), player="generater")


def governed(path, model):
    return optim.from_project(path, model.parameters(), lambda: loss_of(model))


def test_the_governor_saves_a_rate_that_diverges(chain, tmp_path):
    path, model = chain(block("sgd", lr=5), block("governor")), network()
    with pytest.warns(UserWarning, match="needs `loss_fn`"):
        bare = optim.from_project(path, model.parameters())
    assert not train(model, bare, range(40)) < 100
    model = network()
    with watch(tmp_path / "run", optimizer := governed(path, model)) as run:
        assert train(model, optimizer, range(60), after=lambda loss: run.log(loss=loss)) < 1
    assert Run(run.path).events["governor"][-1][1]["gains"] == {"model": optimizer.gain}


def test_a_blow_up_is_undone_with_the_buffers(chain):
    model = network()
    optimizer = governed(chain(block("adam", lr=0.01), block("governor")), model)
    train(model, optimizer, range(12))
    model[0].weight.data.fill_(torch.nan)
    train(model, optimizer, [12])
    assert optimizer.actions[-1]["action"] == "back"
    assert all(tensor.isfinite().all() for tensor in model.state_dict().values())
    assert train(model, optimizer, range(13, 20)) < 10


def test_a_governed_run_resumes_exactly(chain):
    path, model, file = chain(block("sgdm", lr=2), block("governor")), network(), io.BytesIO()
    train(model, optimizer := governed(path, model), range(15))
    torch.save([model.state_dict(), optimizer.state_dict()], file)
    train(model, optimizer, range(15, 45))
    resumed = network()
    for part, state in zip(
        (resumed, again := governed(path, resumed)), torch.load(io.BytesIO(file.getvalue())), strict=True
    ):
        part.load_state_dict(state)
    train(resumed, again, range(15, 45))
    assert torch.equal(weights(model), weights(resumed))


@pytest.mark.parametrize("parts", [[], [block("governor")]], ids=["bare", "governed"])
def test_autocast_with_a_grad_scaler(chain, parts):
    model, scaler = network(), torch.amp.GradScaler("cpu", init_scale=2.0**18)

    def loss_fn():
        with torch.autocast("cpu", torch.float16):
            return loss_of(model)

    optimizer = optim.from_project(chain(block("adam", lr=0.05), *parts), model.parameters(), loss_fn)
    for _ in range(50):
        optimizer.zero_grad()
        scaler.scale(loss := loss_fn()).backward()
        scaler.step(optimizer)
        scaler.update()
    assert scaler.get_scale() < 2**18  # steps that overflowed were skipped
    assert loss < 0.6


def test_a_governed_player_of_a_game_is_held_to_its_limit(tmp_path):
    blocks = {"net": block("gan"), "g": block("sgd", lr=1), "d": block("sgd"), "hold": block("governor")}
    blocks["data"] = open_project("example:gan-ring").diagram.block("data")
    wires = "data.data>net.data net.generator_gradient>g.gradient g.update>hold.in hold.out>net.generator_update "
    wires += "net.discriminator_gradient>d.gradient d.update>net.discriminator_update"
    save_project(Project(diagram=diagram(blocks, wires)), tmp_path / "a.loop")
    point = torch.ones(3, requires_grad=True)
    optimizer = optim.from_project(tmp_path / "a.loop", [point], lambda: 5 * point.square().sum(), player="generator")
    for _ in range(10):
        point.grad = 10 * point.detach()
        optimizer.step()
    assert optimizer.gain < 0.2
    assert point.abs().max() < 0.01


def one_rank(rank, path):
    distributed.init_process_group("gloo", (path.parent / "meeting").as_uri(), rank=rank, world_size=2)
    model = nn.parallel.DistributedDataParallel(network())
    optimizer = governed(path, model)
    with watch(path.parent / "run", optimizer, lambda: loss_of(model)) as run:
        loss = train(model, optimizer, range(40), after=lambda loss: run.log(loss=loss))
    torch.save((weights(model), loss, optimizer.gain), path.parent / f"{rank}.pt")
    distributed.destroy_process_group()


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_ranks_stay_alike_while_governed_and_watched(chain, tmp_path):
    path = chain(block("sgd", lr=5), block("governor"))
    # The ranks are forked from one fresh process, which spares a second import of torch.
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    subprocess.run([sys.executable, __file__, path], env=environment, check=True, timeout=180)
    (first, loss, gain), (second, other_loss, other_gain) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert torch.equal(first, second)
    assert gain == other_gain < 0.1
    assert loss != other_loss
    assert loss < 1
    assert Run(tmp_path / "run").events["probe"]
    assert not (tmp_path / "run-2").exists()


if __name__ == "__main__":
    train(warm := network(), governed(sys.argv[1], warm), [0])
    ranks = [
        multiprocessing.get_context("fork").Process(target=one_rank, args=(rank, Path(sys.argv[1])), daemon=True)
        for rank in (0, 1)
    ]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join(60)
    sys.exit(any(process.exitcode != 0 for process in ranks))
