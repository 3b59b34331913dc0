"""Runs commands in this process under real limits of the system, and prints how each ended."""

import contextlib
import io
import json
import os
import resource
import sys
from pathlib import Path

from loopwright_app.cli import main


@contextlib.contextmanager
def limit(kind, most):
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (most, before[1]))
    yield
    resource.setrlimit(kind, before)


@contextlib.contextmanager
def unprivileged():
    """Root may write anywhere."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    yield
    os.seteuid(user)


def hardship(kind, amount=0):
    if kind == "disk":
        return limit(resource.RLIMIT_FSIZE, amount)
    if kind == "memory":
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        return limit(resource.RLIMIT_AS, in_use + amount)
    return unprivileged() if kind == "unprivileged" else contextlib.nullcontext()


if __name__ == "__main__":
    results = {}
    for name, (command, *conditions) in json.loads(sys.argv[1]).items():
        errors = io.StringIO()
        with hardship(*conditions), contextlib.redirect_stderr(errors), contextlib.redirect_stdout(io.StringIO()):
            try:
                main(command.split())
            except SystemExit as ending:
                results[name] = ending.code, errors.getvalue().splitlines()[-1]
    print(json.dumps(results), flush=True)
    os._exit(0)  # unloading torch takes a second
