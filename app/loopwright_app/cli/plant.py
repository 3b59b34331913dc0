"""`loopwright probe` and `loopwright tune`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from loopwright.diagram.plant import blocks_in_loop
from loopwright.errors import LoopwrightError
from loopwright.optim.blocks.base import Optimizer
from loopwright.plant.measured import Outlook
from loopwright.plant.pilots import LONGEST_USUAL, with_choice
from loopwright.project.checkpoint_file import CheckpointFile
from loopwright.project.probed import network_of
from loopwright.project.project import Project
from loopwright.project.project_file import save_project
from loopwright.project.run import Run
from loopwright_app.cli.common import (
    DeviceOption,
    JsonOption,
    ProjectArgument,
    SetOption,
    TrustOption,
    load,
    parse_values,
    print_json,
    print_rows,
    progress_display,
    trust_file,
)
from loopwright_app.readouts import outlook_readouts, pilot_readouts


def probe(
    source: Annotated[str, typer.Argument(metavar="PROJECT", help="A .loop file, example:NAME, or a run folder.")],
    step: Annotated[int | None, typer.Option(help="A run's checkpoint. The last if left out.")] = None,
    device: DeviceOption = "auto",
    assignments: SetOption = None,
    trust: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Measure the network, and give its loop's limit and margins."""
    project, checkpoint = _locate(source, step, parse_values(assignments))
    if trust:
        trust_file(project)

    from loopwright.plant.trials import probe_rig  # after the checks above, since torch is slow to import
    from loopwright.training.plant_jobs import open_trainer

    with progress_display() as progress:
        trainer = open_trainer(project, checkpoint, device, progress)
        plant = probe_rig(trainer, progress)
    outlook = plant.outlook(project.diagram)
    rates = _rates(project, outlook)
    if as_json:
        result = {
            "stability": outlook.stability,
            "verdict": outlook.verdict,
            "step": trainer.step,
            "limit": outlook.limits.divergence,
            "linear_margin": outlook.limits.linear,
            "ringing_steps": outlook.ringing_steps,
            "reliable": outlook.reliable,
            "curvatures": outlook.curvatures,
            "optimizers": rates,
            "cost_steps": plant.cost,
            "data": [data.description for data in trainer.data],
        }
        print_json(result)
        return
    print(f"{outlook.verdict}\n")
    rows = [(one.label, one.text) for one in outlook_readouts(outlook)]
    form = "lr {lr:.3g}: stable up to {stable_lr:.2g}, diverges from about {critical_lr:.2g}"
    rows += [(name, form.format(**found)) for name, found in rates.items()]
    print_rows([*rows, ("Cost", f"{plant.cost} training steps, from step {trainer.step:,}")])


def tune(
    project: ProjectArgument,
    steps: Annotated[
        int | None, typer.Option(help=f"The run to tune for. The project's, up to {LONGEST_USUAL}, if left out.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the tuned project to a new file.")] = None,
    device: DeviceOption = "auto",
    assignments: SetOption = None,
    trust: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Choose optimizers and learning rates from a probe and pilot runs, at the cost of two runs."""
    loaded = load(project, parse_values(assignments))
    if out and out.exists():
        raise LoopwrightError(f"{out} already exists. Choose another name.")
    if out and not out.parent.is_dir():
        raise LoopwrightError(f"The folder {out.parent} does not exist.")
    if trust:
        trust_file(loaded)

    from loopwright.training.plant_jobs import open_trainer, tune_trainer

    with progress_display() as progress:
        length = min(loaded.training.steps, LONGEST_USUAL) if steps is None else steps
        tuning = tune_trainer(open_trainer(loaded, None, device, progress), length, progress)
    best = tuning.pilots[0]
    if out:
        save_project(loaded.changed(diagram=with_choice(loaded.diagram, best.blocks), runs=None), out)
    if as_json:
        listed = [
            {
                "label": pilot.label,
                "players": {player: {"type": block.kind, **dict(block)} for player, block in pilot.blocks.items()},
                "steps": pilot.steps,
                "diverged": not pilot.figures,
                **pilot.figures,
            }
            for pilot in tuning.pilots
        ]
        print_json({"best": listed[0], "candidates": listed, "cost_runs": tuning.runs, "file": out and str(out)})
        return
    print(f"Best: {best.label}\n")
    for pilot in tuning.pilots:
        figures = ", ".join(f"{one.label} {one.text}" for one in pilot_readouts(pilot)) or "diverged"
        print(f"{pilot.label:<{max(len(one.label) for one in tuning.pilots)}}  after {pilot.steps:>4} steps: {figures}")
    print(f"\nWrote {out}" if out else "\nAdd --out FILE to write the tuned project.")


def _locate(source: str, step: int | None, values: dict[str, Any]) -> tuple[Project, tuple[Path, int] | None]:
    if not Path(source).is_dir():
        if step is not None:
            raise LoopwrightError("--step names a checkpoint, so give a run folder and not a project.")
        return load(source, values), None
    checkpoint = CheckpointFile(Run(Path(source), whole=False), step)
    project = checkpoint.project.with_values(values)
    if network_of(project) != network_of(checkpoint.project):
        raise LoopwrightError("At a checkpoint, --set changes gains only: the model and the data are the run's.")
    return project, (Path(source), checkpoint.step)


def _rates(project: Project, outlook: Outlook) -> dict[str, dict[str, float]]:
    return {
        name: {"lr": block.lr, "stable_lr": block.lr * limits.stable, "critical_lr": block.lr * limits.divergence}
        for player, limits in outlook.by_player.items()
        for name, block in project.sections()
        if isinstance(block, Optimizer)
        and block.lr
        and name.partition(".")[0] in blocks_in_loop(project.diagram, player)
    }
