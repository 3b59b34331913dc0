"""Every command, and the library's entry points, each in a new process: on a usual input and on ten times as much.

python benchmarks/commands.py [WORD]

With a WORD, only the cases whose names hold it. Times are the processor's, on one thread. Needs Linux or macOS.
"""

import compileall
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

GROWTH = 10
COMMANDS = {
    "--help": "--help",
    "examples": "examples",
    "doctor": "doctor",
    "simulate": "simulate example:gan-mnist",
    "probe": "probe example:gan-ring",
    "train, one step": "train example:gan-mnist --steps 1 --out digits",
    "sample": "sample digits --out stored.png",
    "export a response": "export example:gan-mnist --what response --out response.png",
}
# Each with its usual size, which stands for {n}.
GROWING = {
    "simulate {n:,} blocks": (150, "simulate blocks{n}.loop"),
    "simulate {n:,} s, as JSON": (600, "simulate example:paper-gan --set simulation.seconds={n} --json"),
    "export {n:,} blocks": (150, "export blocks{n}.loop --what diagram --out blocks{n}.svg"),
    "analyze {n:,} lines": (50_000, "analyze log{n}.csv --out log{n}"),
    "export a plot of {n:,} steps": (50_000, "export log{n} --out log{n}.pdf"),
    "train on {n:,} new images": (500, "train images{n}.loop --steps 1 --out trained{n}"),
    "sample {n:,} new images": (1000, "sample digits --count {n} --out drawn{n}.npy"),
}
NETWORK = "import torch; net = torch.nn.Linear(1000, {n} // 1000); x = torch.randn(64, 1000)"
LIBRARY = {
    "metrics of {n:,} tokens": (
        100,
        "import numpy as np; from loopwright import metrics; z = np.random.randn({n}, 5000).astype('f'); "
        "metrics.hallucination(z, metrics.tilt(z, 0.5)); metrics.creativity(z)",
    ),
    "probe of {n:,} weights": (
        100_000,
        f"{NETWORK}; from loopwright import probe; probe(lambda: net(x).tanh().square().mean(), net.parameters())",
    ),
}


def make_inputs(folder):
    """In a process of its own, since a child's peak memory starts from its parent's."""
    import numpy as np
    from PIL import Image

    from loopwright.diagram.block import catalogue
    from loopwright.diagram.graph import Node, Wire
    from loopwright.project.project_file import open_project, save_project

    random, gan = np.random.default_rng(0), open_project("example:gan-mnist")
    for factor in (1, GROWTH):
        names = [f"b{index}" for index in range(150 * factor)]
        kinds = {name: "clip" if index % 2 else "gain" for index, name in enumerate(names)}
        nodes = {
            name: Node(type=kinds[name], position=(230 * (i % 14), 400 + 130 * (i // 14)))
            for i, name in enumerate(names)
        }
        sources = ["gan.generator_gradient", *(f"{name}.out" for name in names)]
        targets = [*(f"{name}.in" for name in names), "opt_g.gradient"]
        wires = [wire for wire in gan.diagram.wires if wire.target not in targets]
        wires += [Wire(source=source, target=target) for source, target in zip(sources, targets, strict=True)]
        crowded = gan.diagram.changed(blocks=gan.diagram.blocks | nodes, wires=wires)
        save_project(gan.changed(diagram=crowded), folder / f"blocks{len(names)}.loop")

        steps = np.arange(50_000 * factor)
        losses = np.exp(-5 * steps / len(steps)) + random.lognormal(-2, 0.3, (2, len(steps)))
        options = {"fmt": "%.7g", "delimiter": ",", "header": "step,g_loss,d_loss", "comments": ""}
        np.savetxt(folder / f"log{len(steps)}.csv", np.c_[steps, losses.T], **options)

        (images := folder / f"images{500 * factor}").mkdir()
        for number, coarse in enumerate(random.integers(0, 256, (500 * factor, 3, 3, 3), np.uint8)):
            Image.fromarray(coarse).resize((64, 64), Image.Resampling.BICUBIC).save(images / f"{number}.jpg")
        data = catalogue()["image-folder"](folder=str(images), size=16)
        save_project(gan.changed(diagram=gan.diagram.replace("data", data)), images.with_suffix(".loop"))

    for package in ("loopwright", "loopwright_app"):  # as an installation does
        compileall.compile_dir(Path(__import__(package).__file__).parent, quiet=1)


def measure(folder, *arguments):
    """Seconds of the processor, and megabytes at the peak."""
    environment = os.environ | {"LOOPWRIGHT_HOME": str(folder / "home"), "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        assert process.returncode == 0, f"{arguments} failed: {errors.read().decode()}"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main(folder, word=""):
    maker = multiprocessing.get_context("spawn").Process(target=make_inputs, args=(folder,))
    maker.start()
    maker.join()
    for name, line in COMMANDS.items():
        if word in name:
            print("{}: {:.2f} s, {:.0f} MB".format(name, *measure(folder, "-m", "loopwright_app", *line.split())))
    print(f"With {GROWTH} times as much (target: time and memory grow at most {GROWTH}×):")
    for name, (usual, line) in (GROWING | LIBRARY).items():
        if word in name:
            lines = (line.format(n=n) for n in (usual, GROWTH * usual))
            runs = (("-c", one) if name in LIBRARY else ("-m", "loopwright_app", *one.split()) for one in lines)
            (seconds, memory), (more_seconds, more_memory) = (measure(folder, *run) for run in runs)
            print(
                f"  {name.format(n=usual)}: {seconds:.2f} s, {memory:.0f} MB; then {more_seconds:.2f} s "
                f"({more_seconds / seconds:.1f}×), {more_memory:.0f} MB ({more_memory / memory:.1f}×)"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
