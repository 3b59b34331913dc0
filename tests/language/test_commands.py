import csv
import signal
import subprocess
import sys
import time
import tracemalloc

import pytest

from language.cases import TEXT, pretrained_project, text_project
from loopwright.language.documents import read_documents
from loopwright.language.passage import Token, text_of
from loopwright.language.scores import csv_rows
from loopwright.language.scoring import score_documents
from loopwright.language.sweep import Sweep
from loopwright.project.language_run import stored_passage
from loopwright.project.project_file import save_project
from loopwright.training.client import Worker
from loopwright.training.commands import Command
from loopwright.training.language import open_model


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_text_is_trained_on_and_sampled_with_its_figure_called_cross_entropy(tmp_path, text_file, command, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    save_project(text_project(text_file), tmp_path / "text.loop")
    code, result = command("train", tmp_path / "text.loop", "--out", tmp_path / "run")
    assert (code, result["status"], result["steps"], result["measure"]) == (0, "done", 6, "Cross-entropy")
    _, safe = command(
        "sample", tmp_path / "run", "--alpha", 0, "--prompt", "The", "--count", 9, "--out", tmp_path / "a.txt"
    )
    _, varied = command("sample", tmp_path / "run", "--alpha", 1, "--count", 1)
    assert safe["hallucination"] == pytest.approx(result["hallucination"])
    assert safe["creativity"] < varied["creativity"] == pytest.approx(1)
    assert [token["in_prompt"] for token in safe["tokens"]] == [True] * 3 + [False] * 9
    assert (tmp_path / "a.txt").read_text("utf-8") == safe["text"] + "\n"


def test_scores_go_to_csv_and_text_stays_text(tmp_path, text_file, command):
    save_project(text_project(text_file), tmp_path / "text.loop")
    (tmp_path / "=mine.txt").write_text("the boats, the wind\n\nthe lamp", "utf-8")
    files = ("--out", tmp_path / "documents.csv", "--tokens", tmp_path / "tokens.csv")
    code, result = command("score", tmp_path / "text.loop", tmp_path / "=mine.txt", "--split", "paragraph", *files)
    documents, tokens = read_csv(tmp_path / "documents.csv"), read_csv(tmp_path / "tokens.csv")
    assert (code, result["total"]["tokens"], result["total"]["kl"]) == (0, 27, None)
    assert [row["document"] for row in documents] == ["'=mine.txt:1", "'=mine.txt:3"]
    assert "".join(row["token"] for row in tokens) == "the boats, the windthe lamp"
    mean = sum(float(row["cross_entropy"]) for row in tokens[:19]) / 19
    assert float(documents[0]["cross_entropy"]) == pytest.approx(mean, rel=1e-5)


def test_a_semicolon_in_a_name_begins_no_formula(tmp_path):
    with csv_rows(tmp_path / "a.csv") as write:
        write({"document": "a;=1+1.txt", "token": "＝"})
    assert read_csv(tmp_path / "a.csv") == [{"document": "a;'=1+1.txt", "token": "'＝"}]


def test_a_pretrained_model_scores_with_no_text_wired_to_it(tmp_path, text_file, pretrained, command):
    wired, totals = pretrained_project(text_file, pretrained), []
    for project in (wired, wired.changed(diagram=wired.diagram.remove(["data"]))):
        save_project(project, tmp_path / "a.loop")
        totals.append(command("score", tmp_path / "a.loop", text_file)[1].get("total"))
    assert totals[0]["tokens"] > 100
    assert totals[1] == totals[0]


def test_a_failed_score_leaves_no_file(tmp_path, facts_run, command):
    (tmp_path / "mine.txt").write_text("Ada lives in France.\nAda likes jam.")
    code, result = command(
        "score", facts_run.folder.path, tmp_path / "mine.txt", "--split", "line", "--out", tmp_path / "a.csv"
    )
    assert code == 2
    assert "'likes' is not one of them" in result["message"]
    assert [file.name for file in tmp_path.iterdir()] == ["mine.txt"]


def test_find_alpha_tilts_a_run(tmp_path, facts_run, command):
    code, result = command(
        "find-alpha", facts_run.folder.path, "--alpha", 0.9, "--alpha", 0, "--out", tmp_path / "a.csv"
    )
    assert (code, result["best_alpha"]) == (0, 0)
    assert float(read_csv(tmp_path / "a.csv")[0]["mean"]) == pytest.approx(facts_run.latest("hallucination"), rel=1e-5)


def test_memory_for_scoring_does_not_grow_with_the_text(tmp_path, text_file, monkeypatch):
    monkeypatch.setattr("loopwright.language.documents.PIECE", 100)
    model = open_model(text_project(text_file, gpt__context=64), "cpu").language

    def peak(copies):
        (tmp_path / "long.txt").write_text(TEXT.replace("\n", " ") * copies, "utf-8")
        tracemalloc.start()
        score_documents(model, read_documents([tmp_path / "long.txt"]), tokens_csv=tmp_path / "tokens.csv")
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    # The least of three, since a first call fills caches, and the interpreter's own tables grow now and then.
    short, long = (min(peak(copies) for _ in range(3)) for copies in (2, 6))
    assert long < 1.3 * short


def test_the_window_s_side_needs_no_torch(facts_run):
    script = """if True:
        import pathlib, sys
        from loopwright.language import scores, sweep
        from loopwright.project import language_run, run
        opened = run.Run(pathlib.Path(sys.argv[1]))
        assert language_run.truth_of(opened.project) == "exact" and language_run.stored_passage(opened, 0)
        assert language_run.stored_frontier(opened).at(0.5)["creativity"] > 0
        assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script, facts_run.folder.path], check=True)


def test_the_worker_streams_replaces_scores_sweeps_and_cancels(facts_run):
    worker, path, events = Worker(), str(facts_run.folder.path), []

    def until(event, request):
        deadline = time.monotonic() + 90
        while not (found := [one for one in events if (one["event"], one.get("id")) == (event, request)]):
            assert time.monotonic() < deadline, events
            events.extend(worker.events())
            time.sleep(0.01)
        return found

    try:
        worker.submit("generate", id=1, path=path, device="cpu", count=10**9)
        until("token", 1)
        worker.submit("generate", id=2, path=path, device="cpu")
        worker.submit("score", id=3, path=path, device="cpu", text="Ada is a smith.\r\nAda is a baker.", split="line")
        worker.submit("sweep", id=4, path=path, device="cpu", alphas=[0, 0.9])
        assert Sweep.from_dict(until("swept", 4)[0]["sweep"]).best_alpha == 0
        tokens = [Token.from_dict(event["token"]) for event in until("token", 2)]
        assert text_of(tokens) == text_of(stored_passage(facts_run, 200))
        assert [event["score"]["false_sentences"] for event in until("document", 3)] == [1, 0]
        assert [event["id"] for event in events if event.get("task") == "Loading the model"] == [1]

        worker.submit("sweep", id=5, path=path, device="cpu", method="training", seeds=100)
        until("progress", 5)
        worker.tell("sweep", Command.STOP)
        until("finished", 5)
        assert [event["error"] for event in events if event["event"] == "finished"] == [""] * 5
    finally:
        worker.close(at_once=True)
