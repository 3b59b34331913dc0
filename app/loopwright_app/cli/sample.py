"""`loopwright sample`"""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from loopwright.errors import LoopwrightError
from loopwright.metrics.tradeoff import best_choice
from loopwright.project.language_run import truth_of
from loopwright.project.run import Run
from loopwright_app.cli.common import DeviceOption, JsonOption, TrustOption, print_json, print_rows, trust_file
from loopwright_app.cli.language import sample_text
from loopwright_app.readouts import share

TOKENS = 100


def sample(
    run_folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    alpha: Annotated[float | None, typer.Option(help="0 is safest, 1 most varied. The project's if left out.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help=".png or .npy; .csv for points; .txt or .csv for text.")
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(
            min=1, max=100_000, help="Draw this many from the checkpoint, not the stored few. For text: tokens."
        ),
    ] = None,
    prompt: Annotated[str, typer.Option(help="For a language model: the text to go on from.")] = "",
    seed: Annotated[int, typer.Option(min=0, help="For a language model: fixes the random draws.")] = 0,
    device: DeviceOption = "auto",
    trust: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write the samples of the checkpoint and sampler setting that α picks, or text tilted by α."""
    from loopwright.project.sample_files import check_sample_file, write_samples

    run = Run(run_folder)
    if not run.choices:
        raise LoopwrightError(f"{run_folder} has no measured checkpoint to take samples from.")
    if truth := truth_of(run.project):
        sample_text(run, truth, alpha, prompt, count or TOKENS, seed, out, device, as_json)
        return
    if prompt or seed:
        raise LoopwrightError("--prompt and --seed are for language models.")
    alpha = run.project.alpha if alpha is None else alpha
    choice = best_choice(run.choices, alpha)
    arrays = run.chosen_samples(choice)
    target = out or _unused_name()
    check_sample_file(target, arrays)
    if trust:
        trust_file(run.project)
    if count:
        from loopwright.training.sampling import draw_samples

        arrays = draw_samples(run.folder, choice, count, device)
    write_samples(arrays, target)
    if as_json:
        print_json(
            {
                "file": str(target),
                "alpha": alpha,
                "step": choice.step,
                "setting": choice.setting,
                "hallucination": choice.hallucination,
                "creativity": choice.creativity,
                "objective": choice.objective(alpha),
            }
        )
    else:
        print_rows(
            [
                (f"α = {alpha:g}", choice.describe()),
                ("Hallucination", share(choice.hallucination)),
                ("Creativity", f"{choice.creativity:.3f}"),
                ("Wrote", str(target)),
            ]
        )


def _unused_name() -> Path:
    names = (Path(f"samples-{number}.png" if number > 1 else "samples.png") for number in itertools.count(1))
    return next(name for name in names if not name.exists())
