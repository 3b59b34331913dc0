"""Language models in the window, with mouse events and real workers."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextCursor, QTextDocument
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolTip

import gestures as user
from language.cases import TEXT, facts_project, text_project, trained
from language.conftest import make_pretrained, text_file  # noqa: F401
from local_hub import local_hub
from loopwright.language.facts import Verdict
from loopwright.language.generation import generate
from loopwright.language.passage import Token, sentences, text_of
from loopwright.language.sweep import Sweep
from loopwright.project.language_run import stored_frontier, stored_passage
from loopwright.project.project_file import save_project
from loopwright.training.language import open_language
from loopwright_app.language.passage_view import PassageView, whole_sentences
from loopwright_app.runs.session import State

LONG = 120_000


@pytest.fixture
def window_on(open_window, tmp_path):
    def opened(project, *, with_run=False):
        save_project(project, tmp_path / "mine.loop")
        if with_run:
            trained(project, tmp_path / "mine.runs" / "001")
        return open_window(tmp_path / "mine.loop")

    return opened


@pytest.fixture
def hub_gate(make_pretrained, tmp_path, monkeypatch):  # noqa: F811
    """Points the window and its workers at an empty cache, and at a hub that answers once this event is set."""
    with local_hub(make_pretrained()) as (address, opened):
        settings = {"HF_ENDPOINT": address, "HF_HOME": tmp_path / "hf", "HF_HUB_CACHE": tmp_path / "hf" / "hub"}
        for name, value in (settings | {"HF_HUB_OFFLINE": 0, "no_proxy": "127.0.0.1"}).items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(settings["HF_HUB_CACHE"]))
        yield opened


def finish(qtbot, page):
    assert page.job.is_busy
    qtbot.waitUntil(lambda: not page.job.is_busy, timeout=LONG)


def turn_to(window, name):
    user.click(window.text.tabs.buttons[name])


def choose(dropdown, text):
    dropdown.showPopup()
    view = dropdown.view()
    view.setCurrentIndex(view.model().index(dropdown.findText(text), 0))
    QTest.keyClick(view, Qt.Key.Key_Return)
    assert dropdown.currentText() == text


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def cursor_in(text, index):
    cursor = QTextCursor(text.document())
    cursor.setPosition(text.ends[index] - 1)
    return cursor


def test_alpha_moves_the_figures_at_once_and_rewrites_the_text(qtbot, window_on):
    window = window_on(facts_project(200, gpt__batch=64, gpt__width=32), with_run=True)
    run, writing, panel = window.library.selected, window.text.writing, window.frontier
    assert (window.text.isVisible(), window.samples.isVisible(), window.alpha.isVisible()) == (True, False, False)
    assert f"H {run.latest('hallucination'):.3f} nats" in window.runs.list.item(0).text()
    finish(qtbot, writing)
    first, lengths, frontier = writing.view.text.toPlainText(), [], stored_frontier(run)
    writing.view.text.textChanged.connect(lambda: lengths.append(len(writing.view.text.toPlainText())))

    def check_figures():
        figures = frontier.at(window.document.project.alpha)
        assert panel.figures.texts() == {
            "Hallucination (KL)": f"{figures['hallucination']:.3f} nats",
            "Creativity": f"{figures['creativity']:.3f}",
            "J": f"{figures['objective']:.3f}",
        }
        assert np.ravel(panel.facts.marker.getData()) == pytest.approx(
            [figures["creativity"], 100 * figures["false_statements"]]
        )

    user.slide(panel.editor.slider, 0.6, check_figures)
    finish(qtbot, writing)
    assert set(panel.plot.curves.shown) == {"alpha", "temperature"}
    assert set(panel.facts.curves.shown) == {"alpha", "temperature", "top_p"}
    model = open_language(run.folder, "cpu")
    expected = whole_sentences(list(generate(model, alpha=window.document.project.alpha)))
    assert text_of(writing.view.tokens) == text_of(expected)
    assert min(lengths) > len(first) / 2  # the page was never blank
    false = [verdict for _, verdict in sentences(expected) if verdict in (Verdict.FALSE, Verdict.MALFORMED)]
    assert writing.view.text.toPlainText().count("✗") == len(false) > 0

    user.press(window, "undo")
    finish(qtbot, writing)
    assert writing.view.text.toPlainText() == first
    user.click(writing.redraw)
    finish(qtbot, writing)
    assert writing.view.text.toPlainText() != first

    user.type_into(writing.prompt, "Ada flies")
    finish(qtbot, writing)
    assert "'flies' is not one of them" in writing.activity.problem.text()
    killed = window.text.lines[0].worker.process
    user.type_into(writing.prompt, "Ada lives")
    killed.kill()
    finish(qtbot, writing)
    assert "ended unexpectedly" in writing.activity.problem.text()


def test_training_on_j_follows_alpha_and_can_be_prompted_meanwhile(qtbot, window_on):
    window = window_on(facts_project(10**6, gpt__objective="J", training__sample_every=10, training__measure_every=10))
    history, writing = window.text.history, window.text.writing
    user.press(window, "train")
    qtbot.waitUntil(lambda: bool(history.showing and history.showing[1] >= 20), timeout=LONG)
    run = window.session.run
    user.type_into(window.frontier.editor.field, "0.9")
    qtbot.waitUntil(lambda: bool(run.changes) and run.step > run.changes[0][0] + 20, timeout=LONG)
    assert run.changes[0][1] == {"alpha": 0.9}
    assert [line.value() for line in window.training._lines.values()] == [run.changes[0][0]]
    assert float(window.frontier.figures.texts()["J"]) == pytest.approx(
        0.1 * run.latest("hallucination") - 0.9 * run.latest("creativity"), abs=1e-3
    )
    user.press(window, "pause")
    user.slide(history.scrubber, 0)
    assert history.view.tokens == whole_sentences(stored_passage(run, 0))

    turn_to(window, "Write")
    user.type_into(writing.prompt, "Ada lives")
    finish(qtbot, writing)
    assert window.session.state is State.PAUSED
    assert [token.text for token in writing.view.tokens if token.in_prompt] == [" Ada", " lives"]
    assert max(token.shift for token in writing.view.tokens) < 1e-5  # α is in the weights, and must not tilt too


def test_find_alpha_plots_the_seeds_and_applies_the_minimum(qtbot, window_on, tmp_path):
    window = window_on(facts_project(40, data__sentences=10, data__skew=0))
    finding = window.text.finding
    turn_to(window, "Find α*")
    choose(finding.way, "Train on J")
    user.click(finding.start)
    qtbot.waitUntil(finding.activity.cancel.isVisible)
    user.click(finding.activity.cancel)
    assert (finding.activity.caption.text(), finding.apply.isEnabled()) == ("Cancelled", False)

    choose(finding.way, "Tilt new models")
    choose(finding.seeds, "2 seeds")
    user.click(finding.start)
    finish(qtbot, finding)
    sweep = finding.sweep
    assert (sweep.method, len(sweep.values)) == ("tilting", 2)
    assert 0.1 < sweep.best_alpha < 1  # ten sentences are soon learnt by heart
    assert np.ravel(finding.plot.minimum.getData()).tolist() == [sweep.best_alpha, sweep.mean.min()]
    assert finding.verdict.text() == sweep.verdict()
    user.click(finding.apply)
    assert window.document.project.alpha == sweep.best_alpha
    user.answer_file_dialog(tmp_path / "sweep")
    user.click(finding.save)
    assert [float(row["mean"]) for row in rows_of(tmp_path / "sweep.csv")] == pytest.approx(sweep.mean, rel=1e-5)

    rising = Sweep("training", sweep.truth, np.array([0, 0.5, 0.75]), np.array([[1, 2, np.nan], [1.2, 3, 4]]))
    finding.job.answered.emit([{"sweep": rising.as_dict()}])
    assert finding.verdict.text().startswith("α* = 0: no α")
    user.click(finding.apply)
    assert (window.document.project.alpha, window.document.diagram.block("gpt").objective) == (0, "J")


def test_text_is_scored_by_document_and_bad_files_are_named(qtbot, window_on, text_file, tmp_path):  # noqa: F811
    window = window_on(text_project(text_file), with_run=True)
    scoring, table = window.text.scoring, window.text.scoring.table
    assert "Cross-entropy" in window.frontier.figures.texts()
    assert not window.frontier.facts.isVisible()
    assert window.training.quantity.itemText(window.training.quantity.findData("hallucination")) == "Cross-entropy"
    assert "CE " in window.runs.list.item(0).text()

    turn_to(window, "Score")
    scoring.text.setPlainText("The keeper\nthe lamp began")
    choose(scoring.split, "By line")
    user.click(scoring.score)
    finish(qtbot, scoring)
    assert [table.topLevelItem(row).text(1) for row in range(table.topLevelItemCount())] == ["10", "14"]
    user.click(table.viewport(), table.visualItemRect(table.topLevelItem(1)).center())
    assert scoring.view.text.toPlainText() == "the lamp began"
    assert table.topLevelItem(1).text(3) == f"{np.mean([token.surprise for token in scoring.view.tokens]):.3f}"
    for action, count in zip(scoring.save.menu().actions(), (2, 24), strict=True):
        user.answer_file_dialog(tmp_path / f"{count}.csv")
        action.trigger()
        assert len(rows_of(tmp_path / f"{count}.csv")) == count

    def score_file(name, content):
        (tmp_path / name).write_bytes(content)
        user.answer_file_dialog(tmp_path / name)
        user.click(scoring.choose)

    score_file("long.txt", TEXT.encode() * 2000)
    qtbot.waitUntil(lambda: scoring.activity.cancel.isVisible() and table.topLevelItemCount() > 0, timeout=LONG)
    user.click(scoring.activity.cancel)
    assert not scoring.save.isEnabled()
    score_file("old.txt", "café".encode("cp1252"))
    finish(qtbot, scoring)
    assert "old.txt is not UTF-8" in scoring.activity.problem.text()
    assert table.topLevelItemCount() == 0  # nothing of the cancelled job came through


def test_a_model_is_downloaded_on_request_and_writes_without_a_run(qtbot, window_on, hub_gate, monkeypatch):
    window = window_on(facts_project(gpt__context=16, gpt__name="local/tiny"))
    writing, downloads = window.text.writing, window.downloads
    assert not downloads.isVisible()
    user.select(window, "gpt")
    choose(window.inspector.editors["gpt.network"].box, "pretrained")
    assert (downloads.notice.text(), window.session.worker) == ("local/tiny is not on this machine.", None)
    user.click(downloads.download)
    qtbot.waitUntil(lambda: downloads.activity.caption.text().startswith("Looking up local/tiny"), timeout=LONG)
    user.click(downloads.activity.cancel)
    hub_gate.set()
    qtbot.waitUntil(lambda: window.session.state is State.IDLE, timeout=LONG)
    assert (downloads.download.isVisible(), window.banner.isVisible()) == (True, False)
    user.click(downloads.download)
    qtbot.waitUntil(lambda: window.session.state is State.IDLE, timeout=LONG)
    assert not downloads.isVisible()

    user.type_into(writing.prompt, "The <b>keeper")
    finish(qtbot, writing)
    assert writing.view.text.toPlainText().startswith("The <b>keeper")
    assert (sum(not token.in_prompt for token in writing.view.tokens), window.library.runs) == (64, [])

    monkeypatch.setattr("loopwright_app.language.downloads.has_extra", lambda: False)
    user.type_into(window.inspector.editors["gpt.name"].field, "local/other")
    assert 'pip install ".[lm]"' in downloads.notice.text()
    assert (downloads.isVisible(), downloads.download.isVisible()) == (True, False)


def test_the_panels_follow_the_kind_of_model(window):
    sizes = window.samples.size(), window.alpha.size()
    window.filing.open("example:gpt-facts")
    assert (window.text.isVisible(), window.frontier.isVisible(), window.samples.isVisible()) == (True, True, False)
    assert window.training.quantity.findText("False statements") > 0
    user.delete(window, "data")  # a model without its text is still a language model
    assert (window.text.isVisible(), window.text.lines[0].worker) == (True, None)
    user.press(window, "undo")
    window.filing.open("example:gan-mnist")
    QTest.qWait(10)
    assert (window.text.isVisible(), window.samples.isVisible()) == (False, True)
    assert (window.samples.size(), window.alpha.size()) == sizes


def test_tokens_are_shaded_and_shown_as_text_also_on_their_cards(qtbot, styled):
    view = PassageView()
    qtbot.addWidget(view)
    view.resize(500, 200)
    view.show()
    rivals = (("<img src=x>", 0.5), ("&amp;", 0.25))
    figures = [("🙂\0", 0.1, 0.9), ("<h1>", 0.9, 0.1), (" end", 0.5, 0.5)]
    view.show_tokens([Token(text, 2.0, entropy, kl, 0, rivals) for text, entropy, kl in figures])
    text = view.text
    assert text.toPlainText() == "🙂\N{REPLACEMENT CHARACTER}<h1> end"

    def by_depth():
        return np.argsort([cursor_in(text, index).charFormat().background().color().alpha() for index in range(3)])

    assert by_depth().tolist() == [0, 2, 1]
    user.click(view.key.tabs.buttons["KL"])
    assert by_depth().tolist() == [1, 2, 0]

    QTest.mouseMove(text.viewport(), text.cursorRect(cursor_in(text, 1)).center() + QPoint(3, 0))
    qtbot.waitUntil(QToolTip.isVisible)
    card = QTextDocument()
    card.setHtml(QToolTip.text())
    assert all(part in card.toPlainText() for part in ("“<img src=x>”", "50.0%", "“&amp;”", "“<h1>”", "13.5%"))


def test_looking_for_a_model_on_this_machine_does_not_import_torch():
    script = (
        "import sys, loopwright_app.window; from loopwright.models.gpt.block import Gpt;"
        "Gpt(network='pretrained').missing_downloads(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
