"""What the two checks of the packages share."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

STARTED = time.monotonic()
STEPS = 40


def expect(is_true: object, claim: str) -> None:
    print(f"{time.monotonic() - STARTED:5.0f} s  {'ok    ' if is_true else 'FAILED'}  {claim}", flush=True)
    if not is_true:
        sys.exit(1)


class Shell:
    """Runs commands in one folder, with these variables and no others."""

    def __init__(self, folder: Path, variables: dict[str, str], wrapper: tuple[str, ...] = ()) -> None:
        self.folder, self.variables, self._wrapper = folder, variables, wrapper

    def start(self, *command: str | Path, **options: Any) -> "subprocess.Popen[str]":
        whole = [*self._wrapper, *command]
        return subprocess.Popen(whole, cwd=self.folder, env=self.variables, encoding="utf-8", **options)

    def __call__(self, *command: str | Path, must_work: bool = True) -> str:
        with self.start(*command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate()
        if must_work and process.returncode:
            sys.exit(f"{' '.join(map(str, command))} ended with code {process.returncode}:\n{output}{errors}")
        return output


def check_commands(shell: Shell, program: Path, run: Path) -> None:
    """The main job: simulate, train on the starter data, and draw samples."""
    report = json.loads(shell(program, "doctor", "--json"))
    faults = [
        line for line in report["missing"] if not any(word in line for word in ("optional", "display", "GPU", "window"))
    ]
    expect("cpu" in report["devices"] and not faults, f"doctor finds torch {report['versions'].get('torch')} {faults}")
    expect(json.loads(shell(program, "simulate", "example:gan-mnist", "--json")), "it simulates")
    result = json.loads(shell(program, "train", "example:gan-mnist", "--steps", str(STEPS), "--out", run, "--json"))
    expect(result["steps"] == STEPS and result["losses"], f"it trains: {result['losses']}")
    shell(program, "sample", run, "--out", picture := run.with_name(f"{run.name}.png"))
    expect(picture.read_bytes().startswith(b"\x89PNG"), "it draws samples")
