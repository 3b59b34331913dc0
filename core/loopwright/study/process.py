"""Runs one study for the window, in a process of its own. It speaks as the training worker does."""

import json
import os
import threading
from pathlib import Path

from loopwright.errors import describe_failure
from loopwright.progress import Cancelled
from loopwright.project.project import Project
from loopwright.study.runner import run_study


def main() -> None:
    """Reads one request. Any further line, or the end of the pipe, stops the study with its checkpoints."""
    requests = os.fdopen(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows a thread blocked on stdin can stall imports
    request, stop, error = json.loads(requests.readline()), threading.Event(), ""

    def listen() -> None:
        requests.readline()
        stop.set()

    threading.Thread(target=listen, daemon=True).start()
    options = {name: request[name] for name in ("device", "workers", "scheduler") if name in request}
    try:
        run_study(Project.checked(request["project"]), Path(request["path"]), stop=stop, **options)
    except Cancelled:
        pass
    except Exception as failure:
        error = describe_failure(failure)
    try:
        print(json.dumps({"event": "finished", "job": request["job"], "error": error}), flush=True)
    finally:
        os._exit(0)  # the listener may still be waiting on the pipe


if __name__ == "__main__":
    main()
