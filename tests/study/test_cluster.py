"""A real scheduler and two workers, each a process of its own on the loopback address."""

import contextlib
import json
import socket
import subprocess
import sys
import threading
import time

import distributed
import psutil
import pytest
import torch

from loopwright.errors import LoopwrightError
from loopwright.project.run import Run
from loopwright.study.results import StudyResults
from loopwright.study.runner import run_study
from studies import last_weights, on_own_points, small_study

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(name, *arguments):
            (home := tmp_path / name).mkdir()
            command = [sys.executable, "-m", f"distributed.cli.dask_{name.split()[0]}", *LOOPBACK, *arguments]
            process = stack.enter_context(subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        file = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(file))
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert scheduler.status() != psutil.STATUS_ZOMBIE
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        options = address, "--no-nanny", "--nthreads", "1", "--local-directory", "scratch"
        workers = [start("worker 1", *options), start("worker 2", *options, "--resources", "GPU=1")]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        assert {one.laddr.ip for each in (scheduler, *workers) for one in each.net_connections()} == {"127.0.0.1"}
        yield address, workers


def test_a_cluster_gives_the_local_results_through_a_killed_worker_and_a_stop(cluster, tmp_path):
    address, (doomed, survivor) = cluster
    data, path = tmp_path / "points.csv", tmp_path / "remote"
    project = on_own_points(small_study(700, optimizers=["adam"], compare=["equal-margin"], seeds=4), data)
    local = run_study(project, tmp_path / "local", device="cpu", workers=1)
    stop, orphans = threading.Event(), []

    def meddle(task, share):
        if (path / "study.json").exists() and data.exists():
            data.rename(tmp_path / "hidden")  # so the workers can have only what they were sent
        if not orphans and (logs := list((tmp_path / "worker 1").rglob("metrics.jsonl"))) and logs[0].stat().st_size:
            orphans.extend(doomed.children())
            doomed.kill()

    def stop_in_mid_run():
        while not stop.wait(0.01):
            if orphans and len(list(path.glob("outcomes/*"))) >= 2:
                with contextlib.suppress(OSError):
                    if any(0 < log.stat().st_size < 30_000 for log in (tmp_path / "worker 2").rglob("metrics.jsonl")):
                        stop.set()

    threading.Thread(target=stop_in_mid_run, daemon=True).start()
    try:
        halted = run_study(project, path, device="cpu", scheduler=address, progress=meddle, stop=stop)
    finally:
        stop.set()
    assert orphans
    assert halted.status == "stopped"
    assert any(Run(run).info.status == "stopped" for run in path.glob("runs/*"))

    (tmp_path / "hidden").rename(data)
    remote = run_study(project, path, device="cpu", scheduler=address)
    assert remote.status == "done"
    assert (remote.manifest, remote.predictions) == (local.manifest, local.predictions)
    for key, outcome in local.outcomes.items():
        assert remote.outcomes[key].changed(seconds=0) == outcome.changed(seconds=0)
        assert last_weights(remote.folder.run(key)) == last_weights(local.folder.run(key))
        assert Run(remote.folder.run(key).path).project == Run(local.folder.run(key).path).project
    assert not [one for one in orphans if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]
    assert not survivor.children()
    assert not list((tmp_path / "worker 2").rglob("loopwright-*"))

    # A worker that offers a GPU gets runs for it.
    run_study(small_study(seeds=1, predict=False), tmp_path / "gpu", scheduler=address)
    (outcome,) = StudyResults(tmp_path / "gpu").outcomes.values()
    assert outcome.device == "cuda:0" if torch.cuda.is_available() else "no device 'cuda'" in outcome.message


def test_a_scheduler_that_does_not_answer_is_named_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr("loopwright.study.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(LoopwrightError, match="No Dask scheduler answers"):
            run_study(small_study(), tmp_path / "study", scheduler=f"127.0.0.1:{unused.getsockname()[1]}")
    assert not (tmp_path / "study").exists()
