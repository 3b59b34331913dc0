"""Takes a study's folder along when its project is saved under another name."""

import itertools
import shutil
from pathlib import Path

from loopwright.errors import LoopwrightError
from loopwright.files import DRAFTS
from loopwright.progress import Progress, silent
from loopwright.project.run_folder import RunFolder, check_contained, drafting, relocate_run
from loopwright.study.folder import StudyFolder


def copy_study(study: StudyFolder, target: Path, progress: Progress = silent) -> Path | None:
    """It appears whole or not at all, with its data still linked. Gives where a study that lay there has gone."""
    for folder in (study, StudyFolder(target)):
        if folder.is_running():
            raise LoopwrightError(f"Another process is running the study in {folder.path}.")
    check_contained(study.path)
    runs = [RunFolder(file.parent) for file in study.path.glob("runs/[!.]*/run.json")]
    places = (target.with_name(f"{target.name}-replaced-{number}") for number in itertools.count(1))
    aside = next(place for place in places if not place.exists()) if target.exists() else None
    with drafting(target) as draft:
        shutil.copytree(study.path, draft.path, ignore=shutil.ignore_patterns(DRAFTS, "runs"))
        for number, run in enumerate(runs):
            progress("Copying the study's runs", number / len(runs))
            relocate_run(run, draft.path / "runs" / run.path.name, keep_original=True)
        progress("Copying the study's runs", 1)
        if aside:
            target.rename(aside)
    return aside
