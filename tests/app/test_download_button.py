"""The inspector's Download button, with a real worker. Every address is a server of the test's, on loopback."""

import bz2
import hashlib
import http.server
import subprocess
import threading

import pytest
from PySide6.QtWidgets import QPushButton

import gestures as user
from loopwright.data.blocks.published import Usps
from loopwright_app.runs.session import State

DIGITS = bz2.compress(b"3 256:1\n" * 30)
LONG = 120_000
WORKER = """
from loopwright.data.blocks import published
from loopwright.training.worker import main
for block in published.published_sets().values():
    block.remote_files = lambda: [published.RemoteFile(name, {md5!r}, ({address!r},)) for name in {names!r}]
main()
"""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.mood == "missing":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(DIGITS)))
        self.end_headers()
        for byte in DIGITS:
            self.server.hurry.wait(0.2)
            self.wfile.write(bytes([byte]))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("LOOPWRIGHT_HOME", str(tmp_path))
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.hurry, running.handle_error = threading.Event(), lambda *_: None  # a cancelled download hangs up
        address, start = f"http://127.0.0.1:{running.server_port}/", subprocess.Popen
        code = WORKER.format(md5=hashlib.md5(DIGITS).hexdigest(), address=address, names=["usps.bz2", "usps.t.bz2"])

        def start_worker(command, **options):
            is_worker = any("loopwright" in str(word) for word in command[1:])
            return start([command[0], "-c", code] if is_worker else command, **options)

        monkeypatch.setattr(subprocess, "Popen", start_worker)
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.hurry.set()
        running.shutdown()


def test_a_download_fails_is_stopped_and_succeeds(qtbot, server, open_window):
    window = open_window("example:cyclegan-digits")
    user.select(window, "usps")

    def buttons():
        found = window.inspector.findChildren(QPushButton)
        return [one for one in found if one.isVisible() and one.text() == "Download the full USPS set"]

    def download(mood):
        server.mood = mood
        qtbot.waitUntil(lambda: len(buttons()) == 1)
        user.click(buttons()[0])
        assert window.session.state is State.DOWNLOADING

    def finish():
        qtbot.waitUntil(lambda: window.session.state is State.IDLE, timeout=LONG)

    download("missing")
    finish()
    assert f"127.0.0.1:{server.server_port}/: Not Found" in window.banner.message.text()

    download("slow")
    qtbot.waitUntil(lambda: window.status.task.text() == "Downloading usps.bz2 (1 of 2)", timeout=LONG)
    assert not window.banner.isVisible()
    assert not buttons()[0].isEnabled()
    user.press(window, "stop")
    finish()
    assert not list(Usps.home().iterdir())

    server.hurry.set()
    download("whole")
    finish()
    assert not buttons()
    assert window.scene.diagram.block("usps").summary() == "full set"
    assert Usps().load().description == "Full USPS: 30 to train on, 30 held out"
