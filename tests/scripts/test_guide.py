import re
import subprocess
import sys
from pathlib import Path

import loopwright
from loopwright import optim
from loopwright.project.run import Run

GUIDE = Path(__file__).parents[2] / "docs" / "scripts.md"


def test_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.S)), names)
    mine, gan = Run(Path("runs/mine")), Run(Path("runs/gan"))
    assert mine.step == gan.step == 100
    assert mine.events["probe"][0][1]["forecasts"].keys() == {"model"}
    assert list(gan.events["probe"][0][1]["margins"]) == ["discriminator", "generator"]
    assert gan.samples(100)["points"].shape == (64, 2)
    assert 0.1 < names["limit"] < 100
    assert names["optimizer"].param_groups[0]["lr"] == names["best"].lr


def test_importing_the_library_loads_nothing_heavy():
    code = "import sys; from loopwright import optim; print({'torch', 'numba', 'PySide6'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60).strip() == "set()"


def test_public_names_are_documented():
    for module in (loopwright, optim):
        assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []
