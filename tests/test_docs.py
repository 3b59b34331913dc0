import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_page_of_blocks_and_the_schema_are_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_blocks.py"))
    for file, make in ((script["PAGE"], script["page"]), (script["SCHEMA"], script["schema"])):
        assert file.read_text(encoding="utf-8") == make(), "run: python docs/make_blocks.py"


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_optimizer_guide_runs():
    names = {}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs" / "optimizers.md").read_text(encoding="utf-8"), re.S)[1], names
    )
    assert names["loss"] < 1e-3


def test_the_guide_to_the_measured_plant_runs():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "plant.md").read_text(encoding="utf-8"), re.S)[1], names)
    assert 0.01 < names["limit"] < 10
    assert names["optimizer"].param_groups[0]["lr"] == names["best"].lr
