import re
import runpy
from pathlib import Path

import pytest
import typer

from loopwright_app.cli import app

ROOT = Path(__file__).parents[1]
each_page = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)


def test_the_page_of_blocks_and_the_schema_are_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_blocks.py"))
    for file, make in ((script["PAGE"], script["page"]), (script["SCHEMA"], script["schema"])):
        assert file.read_text(encoding="utf-8") == make(), "run: python docs/make_blocks.py"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_the_commands_and_their_options_exist(page):
    commands = typer.main.get_group(app).commands
    for name, rest in re.findall(r"(?:^|`)loopwright ([a-z-]+)(?=[ `\n])([^`#\n]*)", page.read_text("utf-8"), re.M):
        known = {option for parameter in commands[name].params for option in parameter.opts}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= known


def test_the_optimizer_guide_runs():
    names = {}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs" / "optimizers.md").read_text(encoding="utf-8"), re.S)[1], names
    )
    assert names["loss"] < 1e-3
