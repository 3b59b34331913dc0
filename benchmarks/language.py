"""Prints the figures of the language models: python benchmarks/language.py

The parts with distilgpt2 need the lm extra, and download it (350 MB) if it is not on this machine.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from scipy import optimize, special

from loopwright.language import hub
from loopwright.language.blocks import Facts, TextFiles
from loopwright.language.facts import Verdict
from loopwright.language.generation import generate
from loopwright.language.network import LanguageModel
from loopwright.metrics import creativity, hallucination, tilt
from loopwright.project.language_run import stored_frontier
from loopwright.project.project import Project
from loopwright.project.project_file import open_project, save_project
from loopwright.project.run import Run
from loopwright.training.language import find_alpha, open_model

MODEL = "distilbert/distilgpt2"
PROMPT = "The history of the lighthouse begins in the year"
COMMAND = "import sys; from loopwright_app.cli import main; main(sys.argv[1:])"
REPORT_PEAK = (
    "import atexit; atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]))"
)


def milliseconds(work: Callable[[], object], repeats: int = 50) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * float(np.median(times))


def loopwright(*arguments: object, before: str = "") -> str:
    command = [sys.executable, "-c", f"{before}\n{COMMAND}", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def on_text(file: Path, **values: object) -> Project:
    project = open_project("example:gpt-facts")
    project = project.changed(diagram=project.diagram.replace("data", TextFiles(file=str(file))))
    return project.with_values({f"gpt.{name}": value for name, value in values.items()})


def facts(folder: Path) -> None:
    began = time.perf_counter()
    loopwright("train", "example:gpt-facts", "--device", "cpu", "--out", folder / "run")
    print(f"gpt-facts, the whole command: {time.perf_counter() - began:.1f} s (target: fluent within 60 s)")
    run = Run(folder / "run")
    model, frontier = open_model(run.folder, "cpu"), stored_frontier(run)
    assert frontier
    assert frontier.top_p
    counts = Counter(token.verdict for token in generate(model.language, count=2500) if token.verdict)
    print(
        f"  of {counts.total()} sentences: " + "; ".join(f"{counts[one] / counts.total():.1%} {one}" for one in Verdict)
    )
    print("     α  creativity      KL   false | temperature as creative      KL   false")
    for alpha in (0, 0.1, 0.3, 0.5, 0.7):
        ours, other = frontier.at(alpha), frontier.temperature_like(alpha)
        assert other
        left, right = (f"{one['hallucination']:7.4f} {one['false_statements']:7.1%}" for one in (ours, other))
        print(f"  {alpha:4g} {ours['creativity']:11.3f} {left} | {other['setting']:23.2f} {right}")
    for top_p, varied, false in zip(
        *(frontier.top_p[name] for name in ("setting", "creativity", "false_statements")), strict=True
    ):
        if top_p in (0.8, 0.95):
            print(f"  top-p {top_p:g}: creativity {varied:.3f}, {false:.1%} false")

    readings, between = model.read(), np.linspace(0.013, 0.993, 50)
    exact = readings.curve(readings.tilted, between)["hallucination"]
    error = np.abs(exact - [frontier.at(alpha)["hallucination"] for alpha in between]).max()
    print("The slider (target: 50 ms)")
    print(f"  reading the stored frontier: {milliseconds(lambda: stored_frontier(run)):.2f} ms")
    moved = milliseconds(lambda: (frontier.at(0.37), frontier.temperature_like(0.37)))
    print(f"  figures and marker at a new α: {moved:.3f} ms, within {error:.4f} nats of the exact KL")
    print(f"  64 tokens written again: {milliseconds(lambda: list(generate(model.language, alpha=0.37)), 7):.0f} ms")


def scipy_tilt(log_p: np.ndarray, alpha: float) -> np.ndarray:
    log_ap = np.log((1 - alpha) * np.log(len(log_p)) / alpha) + log_p
    c = optimize.brentq(lambda c: np.exp(log_ap - np.log(special.wrightomega(log_ap + c))).sum() - 1, 0, 1000)
    return log_ap - np.log(special.wrightomega(log_ap + c))


@torch.no_grad()
def tilting(model: LanguageModel) -> None:
    tokens = model.tensor([model.tokenizer.separator, *model.tokenizer.encode(PROMPT)])
    logits, memory = model.network.follow(tokens, None)
    step = milliseconds(lambda: model.network.follow(tokens, memory), 30)
    print(f"Tilting {len(logits):,} tokens (target: 2 ms, or 10% of a cached decoding step, which takes {step:.1f} ms)")
    log_p = logits.double().log_softmax(0).numpy()
    for alpha in (0.1, 0.5, 0.9):
        ours = milliseconds(lambda alpha=alpha: tilt(logits, alpha), 200)
        plain = milliseconds(lambda alpha=alpha: scipy_tilt(log_p, alpha), 3)
        log_q = tilt(logits, alpha).numpy()
        error, varied = np.abs(log_q - scipy_tilt(log_p, alpha)).max(), creativity(log_q)
        heat = optimize.brentq(lambda heat, varied=varied: creativity(log_p / heat) - varied, 0.9, 1000)
        print(
            f"  α = {alpha}: {ours:.2f} ms, {ours / step:.1%} of a step (SciPy's root search: {plain:.0f} ms, and "
            f"{error:.0e} away in ln q); C {varied:.2f} at KL {hallucination(log_p, log_q):.3f}, "
            f"temperature's {hallucination(log_p, log_p / heat):.3f}"
        )


def scoring_memory(folder: Path, text: str) -> None:
    print("Peak memory of `loopwright score --tokens`, on one document of one line")
    if sys.platform != "linux":
        print("  measured on Linux only")
        return
    for name, values, lengths in (
        ("small network", {}, (5_000, 100_000)),
        ("distilgpt2", {"network": "pretrained", "name": MODEL, "context": 128}, (1_500, 9_000)),
    ):
        save_project(on_text(folder / "text.txt", **values), folder / "score.loop")
        for length in lengths:
            (folder / "long.txt").write_text(text[:length], "utf-8")
            files = (folder / "score.loop", folder / "long.txt", "--tokens", folder / "tokens.csv")
            output = loopwright("score", *files, "--device", "cpu", before=REPORT_PEAK).split()
            print(f"  {name}, {output[1]} tokens: {int(output[-1]) / 1024:.0f} MB")


def best_alpha() -> None:
    project = open_project("example:gpt-shifted-task")
    print("α* of gpt-shifted-task")
    print(f"  by tilting: {find_alpha(project, seeds=3, device='cpu').verdict()}")
    print(f"  by training: {find_alpha(project, 'training', (0, 0.25, 0.5, 0.75), 2, 'cpu').verdict()}")
    unshifted = project.changed(diagram=project.diagram.remove(["task"])).with_values({"data.sentences": 100_000})
    print(f"  with no shift and ample text: {find_alpha(unshifted, seeds=2, device='cpu').verdict()}")


def main() -> None:
    print(f"torch {torch.__version__} on {torch.get_num_threads()} thread(s); times are wall times\n")
    with tempfile.TemporaryDirectory() as name:
        folder, text = Path(name), " ".join(Facts(sentences=10_000).load().train)
        (folder / "text.txt").write_text(text, "utf-8")
        facts(folder)
        best_alpha()
        if not hub.has_extra():
            sys.exit(hub.INSTALL_ADVICE)
        if not hub.cached_folder(MODEL):
            hub.download_model(MODEL)
        tilting(open_model(on_text(folder / "text.txt", network="pretrained", name=MODEL), "cpu").language)
        scoring_memory(folder, text)


if __name__ == "__main__":
    main()
