import copy
import json
import queue
import shutil

import numpy as np
import pytest
import torch

from diagrams import OPTIMIZERS, block, loop, small_ring, with_optimizer
from loopwright.errors import LoopwrightError
from loopwright.models.gan.model import GanModel
from loopwright.models.streams import seed_streams
from loopwright.plant.divergence import Diverged, DivergenceWatch
from loopwright.project.run import Run
from loopwright.project.run_folder import RunFolder, Status, read_arrays, relocate_run
from loopwright.training.commands import Command
from loopwright.training.devices import available_devices, choose_device
from loopwright.training.loop import Training
from loopwright.training.sampling import draw_samples
from loopwright.training.trainer import Trainer

CPU = torch.device("cpu")


def train(project, path, script=None, device="cpu"):
    """`script` maps a step to the commands that arrive just after it."""
    commands, warnings = queue.SimpleQueue(), []

    def progress(task, share):
        for command in (script or {}).get(round(share * project.training.steps), ()):
            commands.put(command)

    Training.start(project, path, device, progress).run(commands, warnings.append)
    run = Run(path)
    run.warnings = warnings
    return run


def resume(path, **values):
    Training.resume(path, {key.replace("__", "."): value for key, value in values.items()}, "cpu").run()
    return Run(path)


def assert_same(first, second):
    assert first.step == second.step
    for name in first.names("loss/"):
        np.testing.assert_array_equal(first.series(name), second.series(name))
    np.testing.assert_equal(*(read_arrays(run.folder.checkpoint_file(run.step)) for run in (first, second)))


def test_the_diagram_trains_as_the_usual_script_does():
    trainer = Trainer(small_ring(), CPU)
    twin = copy.deepcopy(trainer.model)
    optimizers = {name: torch.optim.Adam(net.parameters(), 1e-3, (0.5, 0.999)) for name, net in twin.players().items()}
    for step in range(15):
        logged = trainer.advance()
        seed_streams(CPU, trainer._stream(step + 1))
        real = twin.draw(0, step)
        for name in ("discriminator", "generator"):
            twin.zero_grad()
            (loss := twin.loss(name, real)).backward()
            optimizers[name].step()
            assert logged[f"loss/{name}"] == pytest.approx(loss.item(), rel=1e-5)
    torch.testing.assert_close(trainer.model.state_dict(), twin.state_dict())


def test_a_run_folder_holds_the_whole_run(tmp_path):
    project = small_ring(25, training__sample_every=5, training__measure_every=10, training__checkpoint_every=20)
    run = train(project, tmp_path / "run")
    assert (run.info.status, run.step, run.project, run.info.name) == (Status.DONE, 25, project, "Adam 0.001")
    assert (
        run.info.versions["torch"] == torch.__version__.split("+")[0] or run.info.versions["torch"] == torch.__version__
    )
    assert run.series("loss/generator")[0].tolist() == list(range(1, 26))
    assert run.series("hallucination")[0].tolist() == [10, 20, 25]
    assert run.sample_steps == [0, 5, 10, 15, 20, 25]
    assert run.folder.checkpoint_steps() == [0, 20, 25]
    assert {choice.step for choice in run.choices} == {20, 25}
    for choice in run.choices[::5]:
        stored = run.chosen_samples(choice)
        assert stored["hallucinated"].mean() == choice.hallucination
        np.testing.assert_allclose(
            draw_samples(run.folder, choice, 1500, "cpu")["points"][:1000], stored["points"], atol=1e-6
        )


def test_the_seed_decides_the_run_and_looking_at_it_does_not(tmp_path):
    plain = train(small_ring(), tmp_path / "plain")
    assert_same(plain, train(small_ring(training__sample_every=1, training__checkpoint_every=7), tmp_path / "watched"))
    assert plain.latest("loss/generator") != train(small_ring(training__seed=1), tmp_path / "other").latest(
        "loss/generator"
    )


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_a_stopped_run_resumes_bit_for_bit_across_a_change_of_gains(tmp_path, kind):
    project, change = with_optimizer(small_ring(), block(kind)), {5: [{"opt_g.lr": 1e-3}]}
    whole = train(project, tmp_path / "whole", change)
    stopped = train(project, tmp_path / "halves", change | {10: [Command.STOP]})
    assert (stopped.info.status, stopped.step) == (Status.STOPPED, 10)
    assert_same(whole, resume(tmp_path / "halves"))


def test_gains_take_effect_at_once_and_are_recorded(tmp_path):
    frozen = {"opt_g.lr": 0.0, "opt_d.lr": 0.0}
    run = train(
        small_ring(training__checkpoint_every=5), tmp_path / "run", {10: [Command.PAUSE, frozen, Command.RESUME]}
    )
    assert run.changes == [(10, frozen)]
    weights = [read_arrays(run.folder.checkpoint_file(step))["model/generator.0.weight"] for step in (5, 10, 20)]
    assert (weights[0] != weights[1]).all()
    assert (weights[1] == weights[2]).all()


@pytest.mark.parametrize("values", [{"gan.width": 4}, {"training.seed": 3}, {"opt_g.lr": -1}, {"gone.lr": 1}])
def test_what_cannot_change_is_refused_and_the_run_goes_on(tmp_path, values):
    run = train(small_ring(), tmp_path / "run", {5: [values]})
    assert (run.info.status, run.changes, len(run.warnings)) == (Status.DONE, [], 1)


def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path, monkeypatch):
    calls, loss = iter(range(1000)), GanModel.loss
    monkeypatch.setattr(GanModel, "loss", lambda *args: loss(*args) * (float("nan") if next(calls) == 25 else 1))
    run = train(small_ring(training__checkpoint_every=5), tmp_path / "run")
    assert run.info.status is Status.DIVERGED
    assert (
        run.info.message == "Diverged at step 13: the generator's loss is NaN. The last good checkpoint is at step 10."
    )
    assert run.folder.checkpoint_steps() == [0, 5, 10]
    assert_same(resume(tmp_path / "run"), train(small_ring(), tmp_path / "clean"))


def test_weights_that_overflow_are_never_stored(tmp_path):
    run = train(small_ring(1, opt_g__lr=1e300), tmp_path / "run")
    assert (run.info.status, run.folder.checkpoint_steps()) == (Status.DIVERGED, [0])


def test_a_rate_far_too_high_diverges(tmp_path):
    run = train(with_optimizer(small_ring(200), block("sgd", lr=50)), tmp_path / "run")
    assert run.info.status is Status.DIVERGED
    assert run.step < 50


def test_a_game_is_judged_by_its_gradient_and_one_player_by_its_loss():
    game = DivergenceWatch()
    for step in range(1, 200):
        game.check_step(step, {"a": step**2, "b": 1}, {"a": 1 + step % 9, "b": 0})
    with pytest.raises(Diverged, match=r"step 200.*gradient"):
        game.check_step(200, {"a": 1, "b": 1}, {"a": 600, "b": 0})
    alone = DivergenceWatch()
    for step, loss in enumerate([1, 50, *[1.2] * 20]):
        alone.check_step(step, {"a": loss}, {"a": 10.0**step})
    alone.check_end(22)
    for step in range(20):
        alone.check_step(step, {"a": 1.4}, {"a": 1})
    with pytest.raises(Diverged, match=r"1\.4× its start"):
        alone.check_end(42)


def test_a_crashed_run_reads_as_interrupted_and_resumes(tmp_path):
    project = small_ring(training__checkpoint_every=10, training__sample_every=5)
    whole, crashed = (
        train(project, tmp_path / "whole"),
        RunFolder(shutil.copytree(tmp_path / "whole", tmp_path / "crashed")),
    )
    crashed.checkpoint_file(20).unlink()
    log = crashed.log_file.read_bytes()
    crashed.log_file.write_bytes(log[: log.index(b'{"step":18') + 15])
    crashed.info_file.write_text(json.dumps(json.loads(crashed.info_file.read_text()) | {"status": "running"}))
    follower = Run(crashed.path)
    assert (follower.info.status, follower.step) == (Status.INTERRUPTED, 17)
    assert_same(whole, resume(crashed.path))
    follower.refresh()
    assert_same(whole, follower)
    assert (follower.sample_steps, follower.choices) == (whole.sample_steps, whole.choices)


def test_a_run_has_one_writer_and_is_never_overwritten(tmp_path):
    training = Training.start(small_ring(), tmp_path / "run", "cpu")
    assert Run(tmp_path / "run").info.status is Status.RUNNING
    with pytest.raises(LoopwrightError, match="Another process"):
        resume(tmp_path / "run")
    training.run()
    with pytest.raises(LoopwrightError, match="already exists"):
        train(small_ring(), tmp_path / "run")
    with pytest.raises(LoopwrightError, match="past the total"):
        resume(tmp_path / "run", training__steps=5)
    assert resume(tmp_path / "run", training__steps=22).step == 22


def test_a_moved_run_still_resumes(tmp_path):
    run = train(small_ring(10), tmp_path / "a" / "run")
    moved = relocate_run(run.folder, tmp_path / "b" / "deep" / "run", keep_original=False)
    assert not run.folder.path.exists()
    assert_same(resume(moved.path, training__steps=20), train(small_ring(), tmp_path / "whole"))


@pytest.mark.parametrize("name", ["run.json", "metrics.jsonl", "checkpoints/000000020.safetensors"])
def test_a_damaged_file_is_named(tmp_path, name):
    train(small_ring(), tmp_path / "run")
    (tmp_path / "run" / name).write_text("[not this\n")
    with pytest.raises(LoopwrightError, match=name.rpartition("/")[2]):
        resume(tmp_path / "run")


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (lambda wired: wired.remove(["data"]), "Block 'gan': input 'data' is not connected"),
        (lambda wired: wired.replace("data", block("mnist", folder="/no/such")), "Block 'data'.*does not exist"),
        (lambda wired: loop(block("gan-plant"), block("sgd")), "simulated, but not trained"),
        (lambda wired: wired.remove(["gan"]), "nothing to train"),
    ],
)
def test_a_project_that_cannot_train_leaves_no_folder(tmp_path, broken, message):
    with pytest.raises(LoopwrightError, match=message):
        train(small_ring().changed(diagram=broken(small_ring().diagram)), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_fastest_device_is_chosen(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device() == torch.device("mps")
    with pytest.raises(LoopwrightError, match=r"no device 'cuda' here\. Use auto or mps, cpu"):
        choose_device("cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [choose_device(name) for name in ("auto", "CUDA:1")] == [torch.device("cuda:0"), torch.device("cuda:1")]


@pytest.mark.parametrize("device", ["cuda:0", "mps"])
def test_a_gpu_run_learns_and_resumes_on_the_cpu(tmp_path, device):
    if device not in available_devices():
        pytest.skip(f"needs {device}")
    run = train(small_ring(1500, gan__width=16, gan__batch=256), tmp_path / "run", device=device)
    assert min(choice.hallucination for choice in run.choices) < 0.5
    assert resume(tmp_path / "run", training__steps=1510).info.status is Status.DONE
