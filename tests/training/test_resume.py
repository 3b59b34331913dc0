"""20 steps equal 10 + resume + 10. The GAN and CycleGAN have this test beside their others."""

import gc
import sys

import pytest
import torch

from diagrams import OPTIMIZERS, block, governed, small_ring, with_optimizer
from loopwright.optim.blocks.base import Optimizer
from loopwright.project.project_file import open_project, save_project
from loopwright.project.run import Run
from loopwright.project.run_folder import RunFolder, Status
from loopwright.training.checkpoint import load_checkpoint, save_checkpoint
from loopwright.training.loop import Training
from loopwright.training.trainer import Trainer

CPU = torch.device("cpu")
SMALL = {
    "dirac-gan": {},
    "ddpm-grid": {"ddpm.width": 4, "ddpm.batch": 4, "data.points": 100},
    "gpt-facts": {"gpt.width": 4, "gpt.heads": 1, "gpt.layers": 1, "gpt.batch": 2, "data.sentences": 20},
}


@pytest.mark.parametrize("example", SMALL)
@pytest.mark.parametrize("kind", [*OPTIMIZERS, "governed"])
def test_every_model_and_optimizer_resumes_bit_for_bit_across_changes_of_gain(tmp_path, example, kind):
    project = open_project(f"example:{example}").with_values(SMALL[example])
    project = governed(project) if kind == "governed" else with_optimizer(project, block(kind, lr=1e-4))
    name, folder = next(iter(project.diagram.find(Optimizer))), RunFolder(tmp_path)

    def ten_steps(trainer):
        logged = [trainer.advance() for _ in range(5)]
        trainer.retune({f"{name}.lr": 1e-3 / trainer.step})
        return logged + [trainer.advance() for _ in range(5)]

    ten_steps(whole := Trainer(project, CPU))
    (tmp_path / "checkpoints").mkdir()
    save_project(project, folder.project_file)
    save_checkpoint(whole, folder)
    resumed = load_checkpoint(folder, 10, CPU)
    assert ten_steps(whole) == ten_steps(resumed)
    torch.testing.assert_close(whole.model.state_dict(), resumed.model.state_dict(), rtol=0, atol=0)


def test_a_crash_just_after_a_checkpoint_costs_neither_its_measures_nor_a_new_gain(tmp_path):
    path, values = tmp_path / "run", {"training.steps": 20, "opt_g.lr": 0.01}
    Training.start(small_ring(10), path, "cpu").run()
    whole = Run(path)
    log, draft = whole.folder.log_file, path / "checkpoints" / ".half.tmp"
    log.write_bytes(log.read_bytes().partition(b'{"step":10,"event":"samples"')[0])
    draft.touch()
    Training.resume(path, values, "cpu").writer.close()  # and a second crash, before the next checkpoint
    assert Training.resume(path, {}, "cpu").run() is Status.DONE
    run = Run(path)
    assert [choice for choice in run.choices if choice.step == 10] == whole.choices
    assert (run.changes, draft.exists()) == ([(10, values)], False)
    assert load_checkpoint(run.folder, 20, CPU).project.values()["opt_g.lr"] == 0.01


def test_a_run_holds_on_to_nothing_as_it_goes(tmp_path):
    """Counts Python's objects. `benchmarks/memory.py` weighs the process."""
    values = {
        "training.steps": 300,
        "training.checkpoint_every": 50,
        "training.keep_checkpoints": 1,
        "training.probe_share": 0,
    }
    project, held = open_project("example:dirac-gan").with_values(values), {}

    def count(_, share):
        if share in (0.5, 1):
            gc.collect()
            sys._clear_type_cache()  # it keeps up to 4,096 of the names that C code looks up
            held[share] = sys.getallocatedblocks()

    gc.freeze()  # or each collection would go through every library
    try:
        Training.start(project, tmp_path / "run", "cpu", count).run()
    finally:
        gc.unfreeze()
    assert held[1] - held[0.5] < 100  # one number kept at each step would make 150
