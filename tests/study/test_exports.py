import base64
import html.parser
import io
import json
import math
import re
import shutil
import statistics
import string
import subprocess

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from exported import column, places_of, rows, texts
from loopwright.export.chart import Area, Dots, Line, Straight
from loopwright.language.passage import Token, pack_passage
from loopwright.project.project_file import save_project
from loopwright.study.agreement_charts import agreement_figure
from loopwright.study.charts import MOST_LINES, curves_figure, frontier_figure
from loopwright.study.contact_sheet import tile_of
from loopwright.study.latex import escape, latex_table
from loopwright.study.records import Combination
from loopwright.study.results import StudyResults
from loopwright_app.cli import main
from made_studies import STEPS, end, five_rows, plan, run_key
from studies import small_study

HOSTILE = r'=1+1 <script src="x">&amp; $x_$ \input{y} 50% α±×é中'


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_project(small_study(), tmp_path / "s.loop")
    return StudyResults(five_rows(tmp_path / "s.runs" / "study", HOSTILE).path)


@pytest.fixture
def export(study, capsys, tmp_path):
    def exported(line, code=0):
        with pytest.raises(SystemExit) as ended:
            main(["export", *line.split(), "--json"])
        printed = json.loads(capsys.readouterr().out)
        assert ended.value.code == code, printed
        return printed["message"] if code else tmp_path / printed["file"]

    return exported


def of_kind(chart, kind):
    return [item for item in chart.items if isinstance(item, kind)]


def test_the_csv_has_every_digit_and_no_formula(export):
    table = export("s.runs/study --out t.csv")
    seeds = [(1 / 3, 2 / 3), (2,), (9, 11), (3, 4)]
    assert column(table, "frechet_distance mean") == pytest.approx(list(map(statistics.mean, seeds)), rel=1e-15)
    deviations = [statistics.stdev(each) for each in seeds if len(each) > 1]
    assert column(table, "frechet_distance s.d.") == pytest.approx(deviations, rel=1e-15)
    _, sgd, pid, _, own = rows(table)
    assert (sgd["diverged"], sgd["textbook plant's score"], pid["done"], pid["failed"]) == ("2", "runs away", "1", "1")
    assert own["optimizer"] == "'" + HOSTILE


def test_the_report_holds_all_that_it_needs_and_keeps_text_as_text(export, tmp_path):
    tags, words = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, values: tags.append((tag, dict(values))), words.append
    parser.feed(export("s.loop --out report.html").read_text("utf-8"))
    assert not {"script", "link", "iframe", "a"} & {tag for tag, _ in tags}
    sources = [values["src"] for _, values in tags if "src" in values]
    assert all(source.startswith("data:image/") for source in sources)
    facts = {"Made-up data", "400", "0, 1", "cpu", "10 in 5 rows: 7 done, 2 diverged, 1 failed"}
    endings = {"SGD, seeds 0, 1", "Diverged. The loss is not finite.", "PID, seed 1", f"Failed. {HOSTILE}"}
    assert {HOSTILE, f"Study of {HOSTILE}", "Diverged after step 40.", *facts, *endings} <= set(words)
    (tmp_path / "first.svg").write_bytes(base64.b64decode(sources[0].partition(",")[2]))
    assert {"runs away", "diverged", HOSTILE} <= set(texts(tmp_path / "first.svg"))
    tiles = [source for source in sources if source.startswith("data:image/png")]
    assert len({Image.open(io.BytesIO(base64.b64decode(one.partition(",")[2]))).tobytes() for one in tiles}) == 4


def test_predicted_against_measured_shows_every_row_at_its_rank(study):
    measured, textbook = agreement_figure(study.rows()).charts
    reached = -np.array([0.5, math.inf, 2, 10, 3.5])
    for chart, scores in ((measured, [4, -1, 2, 0, 3]), (textbook, [1, -math.inf, 3, 0, 2])):
        x, y = (np.hstack(places) for places in zip(*((one.x, one.y) for one in of_kind(chart, Dots)), strict=True))
        assert (x + 0.5).tolist() == scipy.stats.rankdata(scores).tolist()
        assert (y + 0.5).tolist() == scipy.stats.rankdata(reached).tolist()
        whole, without = (scipy.stats.spearmanr(np.delete(scores, out), np.delete(reached, out))[0] for out in ([], 3))
        assert chart.title.endswith(f"Spearman {whole:.2f} ({without:.2f} without HPF-SGD)")
    assert (textbook.x.ticks[0], textbook.y.ticks[0]) == ((0.5, "runs away"), (0.5, "diverged"))
    assert [len(of_kind(chart, Straight)) for chart in (measured, textbook)] == [1, 2]


def test_curves_have_bands_and_a_diverging_row_does_not_set_the_scale(study):
    (chart,) = curves_figure(study, study.rows(), "loss/model").charts
    adam, band = (next(one for one in of_kind(chart, kind) if one.name.endswith("Adam")) for kind in (Line, Area))
    assert adam.y == pytest.approx(0.5 + 100 / adam.x, abs=1e-4)
    assert band.high - adam.y == pytest.approx(statistics.stdev([1 / 3, 2 / 3]), abs=1e-4)
    assert max(line.y.max() for line in of_kind(chart, Line)) > 1e6 > 100 > chart.y.ends[1] > 35
    assert curves_figure(study, study.rows(), "coverage").caption.endswith("before this was measured: SGD.")
    frontiers = frontier_figure(study, study.rows())
    assert len(of_kind(frontiers.charts[0], Line)) == 4
    assert frontiers.caption.endswith("without a frontier: SGD.")


def test_of_many_rows_the_best_are_drawn_and_alpha_alone_adds_no_curve(tmp_path):
    folder = plan(tmp_path, [Combination(model="GAN", optimizer="SGD", factor=1 + row) for row in range(50)], 1)
    for row in range(50):
        end(folder, row, 0, 1 + abs(row - 30.2))
    results = StudyResults(tmp_path)
    figure = curves_figure(results, results.rows(), "loss/model")
    assert [key.name for key in figure.charts[0].legend] == [f"×{factor}" for factor in range(27, 37)]
    assert f"{MOST_LINES} of 50 rows" in figure.caption
    assert latex_table(results).count("1 done") == 50
    assert "longtable" in latex_table(results)

    manifest = results.manifest
    alike = [manifest.rows[0].changed(combination=manifest.rows[0].combination.changed(alpha=one)) for one in (0, 1)]
    shared = [manifest.cells[0].changed(row=row) for row in range(2)]
    folder.manifest_file.write_text(manifest.changed(rows=alike, cells=shared).model_dump_json())
    results = StudyResults(tmp_path)
    assert [key.name for key in curves_figure(results, results.rows(), "loss/model").charts[0].legend] == ["SGD"]


def test_the_contact_sheet_shows_each_kind_of_sample(tmp_path, export):
    images = np.full((64, 3, 8, 8), 255, np.uint8) * np.array([1, 0, 1], np.uint8)[:, None, None]
    kinds = [
        {"images": images},
        {"translations": np.zeros((2, 8, 3, 1, 8, 8), np.uint8)},
        pack_passage([Token("Ada <b>$x_$", 1, 1, None, 0, ())]),
        {"points": np.array([[np.nan, 0], [1e30, 0]]), "real": np.eye(2), "hallucinated": np.ones(2, bool)},
        {"points": np.zeros(3)},
        None,
    ]
    folder = plan(tmp_path / "kinds", [Combination(model="M", optimizer=f"kind {row}") for row in range(7)], 1)
    for row, arrays in enumerate(kinds):
        end(folder, row, 0, 1, arrays=arrays)
    results = StudyResults(folder.path)
    colour, translated, text, far, damaged, missing, waiting = (tile_of(results, row) for row in results.rows())
    assert colour.picture.size == translated.picture.size == (62, 62)
    assert far.picture.getpixel((190, 173))[3] > 0, "a point beyond the frame lies on its edge"
    assert text.text == "Ada <b>$x_$"
    assert damaged.text == missing.text == "Its samples cannot be read."
    assert waiting.caption == "1 to go"
    assert len(places_of(export("kinds --out sheet.png"), "#ff00ff")[0]) > 10_000
    assert {"Ada <b>$x_$", "kind 6"} <= set(texts(export("kinds --out sheet.svg")))


def test_plots_are_picked_by_name_and_bad_requests_name_their_cause(export, study, tmp_path):
    with Image.open(export("s.runs --what agreement --size 5x2.5 --out a.png")) as picture:
        assert (picture.size, picture.mode) == ((800, 400), "P")
    data = rows(export("s.runs/study --what losses --out l.csv"))
    assert max(float(row["steps"]) for row in data) == STEPS
    for line, cause in {
        "s.runs/study --what los --out x.png": "Did you mean 'losses'?",
        "s.runs/study --what bode --out x.png": "A study has no bode",
        "s.runs/study --what report --out x.pdf": "use .html",
        "s.runs/study --step 3 --out x.png": "--step has no bearing",
        "s.runs/study s.runs/study --out x.csv": "by itself",
        f"s.runs/study/runs/{run_key(0, 0)} --out x.html": "holds none",
    }.items():
        assert cause in export(line, 2)
    study.folder.manifest_file.write_text("{")
    assert "study.json is not a Loopwright study" in export("s.runs/study --out x.tex", 2)
    assert not list(tmp_path.glob("x.*"))


@given(st.text() | st.text(string.punctuation + "αβΩ"))
def test_latex_gets_no_command_from_text(text):
    escaped = escape(text)
    assert escaped.isascii()
    bare = re.sub(r"\\ensuremath\{\\mathord\{\^\\circ\}\}|\\[^a-zA-Z]", "", escaped)
    assert not set(bare) & set("#$%&_^~\n")
    assert bare.count("{") == bare.count("}")
    assert r"\input" not in escape(f"{text}\\input")


def test_the_latex_table_spells_numbers_and_names(export):
    table = export("s.loop --out t.tex").read_text("ascii")
    assert r"Adam & $1.25\cdot10^{-5}$ & $4{\times}$ & 2 done & $0.325 \pm 0.11$" in table
    assert r"50\% \ensuremath{\alpha}\ensuremath{\pm}\ensuremath{\times}\'{e}{[}U+4E2D{]}" in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_table_compiles(export, tmp_path):
    export("s.loop --out t.tex")
    letters = " ".join(escape(chr(code)) for code in [*range(0x600), *range(0x2000, 0x2300)])
    page = rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}\input{{t}} {letters}"
    (tmp_path / "paper.tex").write_text(page.replace(" ", "\n") + r"\end{document}")
    made = subprocess.run(["pdflatex", "-halt-on-error", "paper"], stdin=subprocess.DEVNULL, capture_output=True)
    assert made.returncode == 0, made.stdout[-800:]
