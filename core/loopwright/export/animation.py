"""Training as a film: the samples as they change, beside the losses with a moving line."""

import dataclasses
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from loopwright.errors import LoopwrightError
from loopwright.export.chart import INK
from loopwright.export.curves import overlay_chart
from loopwright.export.samples import samples_chart
from loopwright.files import replacing
from loopwright.progress import Progress, silent
from loopwright.project.run import Run
from loopwright.project.traces import Overlay, Viewing

FILMS = ".gif", ".webp"
MOST_FRAMES, FRAME_MS, LAST_FRAME_MS = 80, 120, 1500
SIDE, DPI = 3.2, 125


def save_animation(run: Run, path: Path, progress: Progress = silent) -> None:
    """As .gif or .webp. A long run's frames are evenly spread, and include its first and last."""
    from loopwright.export.drawing import make_figure, render

    stored = list(run.sample_steps)
    if len(stored) < 2:
        raise LoopwrightError(f"An animation needs samples from two steps or more, and this run has {len(stored)}.")
    steps = [stored[place] for place in np.unique(np.linspace(0, len(stored) - 1, MOST_FRAMES).round().astype(int))]
    chart = overlay_chart(Overlay([run], "loss/", Viewing()), "loss", (0, max(run.step, 1)))
    figure = make_figure([chart], size=(1.3 * SIDE, SIDE), dpi=DPI)
    losses, (axes,) = render(figure), figure.axes
    frames: list[Image.Image] = []
    for step in steps:
        progress("Drawing the frames", len(frames) / len(steps))
        shown = samples_chart(run, step, run.samples(step), f"Step {step:,}")
        samples = render(make_figure([dataclasses.replace(shown, bare=True)], size=(SIDE, SIDE), dpi=DPI))
        frame = Image.new("RGB", (samples.width + losses.width, samples.height))
        frame.paste(samples)
        frame.paste(losses, (samples.width, 0))
        x = samples.width + axes.transData.transform((step, 0))[0]
        ImageDraw.Draw(frame).line([(x, frame.height - y) for y in axes.bbox.intervaly], INK, 2)
        frames.append(frame)
    durations = [FRAME_MS] * (len(frames) - 1) + [LAST_FRAME_MS]
    with replacing(path) as draft:
        progress("Writing the animation", 0.99)
        options = {"append_images": frames[1:], "duration": durations, "loop": 0, "lossless": True}
        frames[0].save(draft, path.suffix[1:].upper(), save_all=True, **options)
        progress("Writing the animation", 1)
