import numpy as np
import pytest

from diagrams import small_ring
from loopwright.project.diagnosis import diagnose
from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.project.run_folder import RunInfo, Status
from loopwright.project.run_writer import RunWriter
from loopwright.training.loop import Training

RANDOM = np.random.default_rng(0)
VARIED = RANDOM.integers(256, size=(16, 1, 8, 8), dtype=np.uint8)
SWINGING = 1 + 0.95 * np.sin(np.arange(600) / 15)


@pytest.fixture
def diagnosed(tmp_path):
    def names(
        losses=SWINGING, creativity=(0.1, 0.9, 0.8), hallucination=0.2, copies=0.0, status=Status.DONE, **samples
    ):
        info = RunInfo(
            name="", created="", seed=0, device="", data=(), versions={}, hallucination_floor=0, status=status
        )
        with RunWriter.create(tmp_path / "run", small_ring(), info) as writer:
            for step, loss in enumerate(losses, 1):
                writer.log(step, {"loss/discriminator": float(loss)})
            for value in creativity:
                figures = {"hallucination": hallucination, "coverage": 0.5, "near_copies": copies}
                writer.log(step, {"creativity": value, **figures})
            writer.write_arrays(writer.folder.samples_file(step), samples or {"images": VARIED})
            writer.log(step, {"event": "samples"})
        return [one.name for one in diagnose(Run(tmp_path / "run"))]

    return names


@pytest.mark.parametrize(
    "healthy",
    [
        {},
        {"losses": -SWINGING},  # a Wasserstein critic
        {"losses": [1.4, *[0.001] * 250, *SWINGING]},  # it won for a while
        {"losses": SWINGING[:50], "images": 0 * VARIED, "creativity": ()},  # just begun
        {"creativity": (0.0, 0.1, 0.2), "hallucination": 1.0},  # still noise
        {"creativity": (0.9, 0.9, 0.3)},  # one dip
    ],
)
def test_ordinary_training_is_no_fault(diagnosed, healthy):
    assert diagnosed(**healthy) == []


@pytest.mark.parametrize(
    ("symptoms", "name"),
    [
        ({"status": Status.DIVERGED}, "Diverged"),
        ({"losses": [1.4, *[0.01] * 400]}, "The discriminator has won"),
        ({"creativity": (0.3, 0.4)}, "Mode collapse"),
        ({"creativity": (0.9, 0.5, 0.4), "hallucination": 0.9}, "Mode collapse"),
        ({"images": VARIED // 30, "creativity": (0, 0)}, "Black samples"),
        ({"images": VARIED[[0] * 16], "creativity": (0, 0)}, "Constant samples"),
        ({"translations": np.stack([VARIED, VARIED[[0] * 16]])[:, :, None].repeat(3, 2)}, "Constant samples"),
        ({"points": np.ones((50, 2)), "real": RANDOM.normal(size=(50, 2))}, "Constant samples"),
        ({"copies": 0.6}, "Memorising"),
    ],
)
def test_each_fault_is_named(diagnosed, symptoms, name):
    assert diagnosed(**symptoms) == [name]


def test_on_real_runs(tmp_path):
    def names(project, folder):
        Training.start(project, tmp_path / folder, "cpu").run()
        return [one.name for one in diagnose(Run(tmp_path / folder))]

    assert names(open_project("example:dirac-gan").with_values({"gan.steps": "alternating"}), "circling") == []
    assert "The discriminator has won" in names(small_ring(450, opt_g__lr=0, opt_d__lr=0.01), "frozen")
