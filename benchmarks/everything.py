"""Reruns every benchmark, one at a time: python benchmarks/everything.py [NAME...] [--data FOLDER] [--device cuda]

It takes hours on two cores, most of all for `plant` and `claims`. It needs the `benchmarks` and `lm`
extras, and a display (`xvfb-run -s "-screen 0 1920x1080x24"` will do). Each script's output also goes to a file.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent


def script_names():
    """The other files are parts of these."""
    scripts = (file for file in sorted(HERE.glob("*.py")) if '__name__ == "__main__"' in file.read_text("utf-8"))
    return [file.stem for file in scripts if file.name != Path(__file__).name]


def calls(name, data, device, out):
    """The arguments of each call of a script. None if it needs the public data and there is none."""
    given = ["--data", data] if data else []
    return {
        "claims": data and [[out / "claims", *given]],
        "cyclegan": data and [["--mnist", data / "mnist", "--usps", data / "usps"]],
        "scripts": [[], ["memory"]],
        "training": [[*given, "--device", device]],
    }.get(name, [[]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(script_names())}; all unless given")
    parser.add_argument("--data", type=lambda text: Path(text).resolve(), help="holds the folders mnist and usps")
    parser.add_argument("--device", default="cpu", help="for `training`")
    parser.add_argument("--out", type=Path, help="for the output; a temporary folder if left out")
    given = parser.parse_args()
    if unknown := set(given.names) - set(script_names()):
        parser.error(f"There is no benchmark {', '.join(sorted(unknown))}.")
    out, failed = (given.out or Path(tempfile.mkdtemp(prefix="benchmarks-"))).resolve(), []
    out.mkdir(parents=True, exist_ok=True)
    for name in given.names or script_names():
        print(f"\n== {name}", flush=True)
        if not (each := calls(name, given.data, given.device, out)):
            print("Skipped: it needs --data.")
            continue
        began = time.monotonic()
        with (out / f"{name}.txt").open("w", encoding="utf-8") as log:
            for arguments in each:
                command = [sys.executable, "-u", HERE / f"{name}.py", *arguments]
                with subprocess.Popen(command, cwd=out, stdout=subprocess.PIPE, text=True) as process:
                    for line in process.stdout:
                        print(line, end="", flush=True)
                        log.write(line)
                failed += [name] * bool(process.returncode)
        print(f"({time.monotonic() - began:.0f} s)")
    print(f"\nThe output is in {out}")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
