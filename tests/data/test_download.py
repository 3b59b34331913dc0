"""Every address here is a server that the test runs on the loopback interface."""

import bz2
import hashlib
import http.server
import threading

import pytest

from loopwright.data.blocks.published import FashionMnist, Mnist, Usps, published_sets
from loopwright.data.download import RemoteFile, download
from loopwright.errors import LoopwrightError
from loopwright.progress import Cancelled, silent

BODY = bytes(range(256)) * 1000
DIGITS = bz2.compress(b"3 256:1\n" * 30)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path == "/missing":
            self.send_error(404)
            return
        body = {"/altered": BODY[::-1], "/digits": DIGITS}.get(self.path, BODY)
        self.send_response(200)
        if self.path != "/unsized":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:1000] if self.path == "/cut" else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests = []
        thread = threading.Thread(target=running.serve_forever, args=[0.01])
        thread.start()
        yield running
        running.shutdown()
        thread.join()


def remote(server, *paths, name="set.gz", body=BODY):
    addresses = tuple(f"http://127.0.0.1:{server.server_port}/{path}" for path in paths)
    return RemoteFile(name, hashlib.md5(body).hexdigest(), addresses)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_download_reports_its_progress(server, tmp_path):
    heard = []
    download([remote(server, "whole")], tmp_path, lambda task, share: heard.append((task, share)))
    tasks, shares = zip(*heard, strict=True)
    assert contents(tmp_path) == {"set.gz": BODY}
    assert set(tasks) == {"Downloading set.gz (1 of 1)"}
    assert list(shares) == sorted(shares)
    assert shares[0] == 0 < shares[1] < shares[-1] == 1


def test_a_server_need_not_tell_the_size(server, tmp_path):
    download([remote(server, "unsized")], tmp_path, silent)
    assert contents(tmp_path) == {"set.gz": BODY}


def test_cancelling_leaves_nothing(server, tmp_path):
    def cancel(task, share):
        if share > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        download([remote(server, "whole", "whole")], tmp_path, cancel)
    assert (contents(tmp_path), server.requests) == ({}, ["/whole"])


@pytest.mark.parametrize(("path", "cause"), [("missing", "Not Found"), ("cut", "cut short"), ("altered", "altered")])
def test_a_failure_leaves_nothing_and_says_what_to_do(server, tmp_path, path, cause):
    with pytest.raises(LoopwrightError, match=rf"set\.gz.*/{path}: .*{cause}.*try again.*name their folder"):
        download([remote(server, path)], tmp_path, silent)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("first", ["missing", "cut", "altered"])
def test_the_next_mirror_is_tried(server, tmp_path, first):
    download([remote(server, first, "whole")], tmp_path, silent)
    assert contents(tmp_path) == {"set.gz": BODY}


def test_only_damaged_files_are_fetched_again(server, tmp_path):
    (tmp_path / "good").write_bytes(BODY)
    (tmp_path / "bad").write_bytes(BODY[:10])
    download([remote(server, name, name=name) for name in ("good", "bad")], tmp_path, silent)
    assert (contents(tmp_path), server.requests) == ({"good": BODY, "bad": BODY}, ["/bad"])


def test_a_set_is_used_only_once_it_is_whole(server, monkeypatch):
    def serve(test_split):
        paths = {"usps.bz2": "digits", "usps.t.bz2": test_split}
        files = [remote(server, path, name=name, body=DIGITS) for name, path in paths.items()]
        monkeypatch.setattr(Usps, "remote_files", lambda: files)

    serve("missing")
    with pytest.raises(LoopwrightError):
        Usps.download()
    pinned = Usps().pinned()
    assert (pinned.source, pinned.summary()) == ("stand-in", "stand-in digits")

    serve("digits")
    Usps.download()
    assert Usps().pinned().source == "full"
    assert Usps().load().description == "Full USPS: 30 to train on, 30 held out"
    assert pinned.load().description.startswith("Stand-in")  # a resumed run keeps its data


@pytest.mark.parametrize("block", [Mnist(source="full"), Usps(source="full"), FashionMnist()])
def test_loading_never_downloads(block):
    with pytest.raises(LoopwrightError, match=f"loopwright download {block.kind}"):
        block.load()


def test_torchvision_lists_every_file():
    assert published_sets().keys() == {"mnist", "usps", "fashion-mnist"}
    for published in published_sets().values():
        files = published.remote_files()
        assert len({file.name for file in files}) == published.file_count
        assert all(len(file.md5) == 32 and file.addresses[0].endswith(file.name) for file in files)
