"""Follows docs/architecture.md: each of its two examples goes in as one file, and nothing else changes."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from loopwright.project.run import Run

GUIDE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")

# In a process of its own, since blocks register for good, and the window has to be seen without torch.
NEWCOMER = """
import contextlib, io, json, sys
from pathlib import Path
import loopwright.models.blocks, loopwright.optim.blocks

for package in (loopwright.models.blocks, loopwright.optim.blocks):  # as if the files lay in the checkout
    package.__path__.append("core/" + package.__name__.replace(".", "/"))

from PySide6.QtWidgets import QApplication
from loopwright.project.project_file import save_project
from loopwright_app.cli import main
from loopwright_app.window import MainWindow

application, seen = QApplication([]), {}
window = MainWindow("example:custom-flow")
window._warm_worker.timeout.disconnect()
window.show()
for name, title in (("model", "Gaussian"), ("optimizer", "RMSprop")):
    (offer,) = (one for one in window.block_palette.offers.values() if one.title == title)
    window.document.edit_diagram("Swap", window.document.diagram.replace(name, offer.make()))
    window.scene.select(name)
    seen[title] = list(window.inspector.editors)
window.inspector.editors["optimizer.lr"].proposed.emit(0.03, None)
while not window.simulator.is_current:
    application.processEvents()
seen["response"] = window.simulator.design.response.values.tolist()
save_project(window.document.project, Path("mine.loop"))
window.document.saved = window.document.project
window.close()
seen["torch"] = "torch" in sys.modules

for name, line in json.loads(sys.argv[1]).items():
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        main([*line.split(), "--json"])
    seen[name] = json.loads(printed.getvalue())
print(json.dumps(seen))
"""
COMMANDS = {
    "simulated": "simulate mine.loop",
    "probed": "probe mine.loop --set model.spread=2",
    "whole": "train mine.loop --steps 120 --out whole",
    "half": "train mine.loop --steps 60 --out resumed",
    "resumed": "train mine.loop --steps 120 --out resumed --resume",
    "sampled": "sample resumed --alpha 1 --count 2000 --out points.npy",
}


def test_an_optimizer_and_a_model_take_one_file_each(tmp_path):
    files = re.findall(r"Save this as `(.*?)`.*?```python\n(.*?)```", GUIDE, re.S)
    assert len(files) == 2
    for name, text in files:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    command = [sys.executable, "-c", NEWCOMER, json.dumps(COMMANDS)]
    seen = json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=200))

    assert not seen["torch"]
    assert seen["Gaussian"] == ["model.spread", "model.batch"]
    assert seen["RMSprop"] == ["optimizer.lr", "optimizer.weight_decay", "optimizer.decay"]
    assert max(seen["response"]) > 0.1
    assert seen["simulated"]["traces"]["response"] == seen["response"]
    assert seen["probed"]["optimizers"]["optimizer"]["critical_lr"] > 0.03

    assert (seen["half"]["steps"], seen["resumed"]["steps"]) == (60, 120)
    whole, resumed = (Run(tmp_path / name).series("loss/model")[1] for name in ("whole", "resumed"))
    np.testing.assert_array_equal(resumed, whole)
    # The best Gaussian has the mean and spread of the ring, whose loss is then 1/2 + log σ.
    spread = Run(tmp_path / "whole").samples(120)["real"].std()
    assert whole[-20:].mean() == pytest.approx(0.5 + np.log(spread), abs=0.05)
    points = np.load(tmp_path / "points.npy")
    assert points.std() == pytest.approx(seen["sampled"]["setting"]["temperature"] * spread, rel=0.15)
