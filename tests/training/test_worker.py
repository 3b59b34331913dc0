import subprocess
import sys
import time

from diagrams import small_ring
from loopwright.project.project_file import save_project
from loopwright.project.run import Run
from loopwright.project.run_folder import Status

PARENT = """
import sys, time
from loopwright.project.project_file import open_project
from loopwright.training.client import Worker

worker = Worker()
worker.submit("train", project=open_project(sys.argv[1]).model_dump(mode="json"), path=sys.argv[2], device="cpu")
while not any(event["event"] == "started" for event in worker.events()):
    time.sleep(0.05)
print("torch" in sys.modules, flush=True)
time.sleep(600)
"""


def test_a_worker_checkpoints_and_ends_when_its_parent_is_killed(tmp_path):
    save_project(small_ring(10**8), tmp_path / "long.loop")
    command = [sys.executable, "-c", PARENT, tmp_path / "long.loop", tmp_path / "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as parent:
        try:
            assert parent.stdout.readline() == "False\n"
            run, deadline = Run(tmp_path / "run"), time.monotonic() + 120
            while run.step < 5 and time.monotonic() < deadline:
                time.sleep(0.05)
                run.refresh()
        finally:
            parent.kill()
        # The worker shares its parent's standard error, which ends only when both have gone.
        assert parent.communicate(timeout=60)[1] == ""
    run.refresh()
    assert run.step >= 5
    assert (run.info.status, run.folder.checkpoint_steps()[-1]) == (Status.STOPPED, run.step)
