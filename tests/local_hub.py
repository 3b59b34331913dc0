"""Stands in for Hugging Face's hub, on this machine."""

import contextlib
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "0" * 40


@contextlib.contextmanager
def local_hub(folder):
    """Serves `folder` under any model's name. Gives its address, and an event before which it does not answer."""
    opened = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            opened.wait(120)
            if self.path.startswith("/api/"):
                files = [{"rfilename": file.name} for file in folder.iterdir()]
                body = json.dumps({"id": "model", "sha": COMMIT, "siblings": files}).encode()
            else:
                body = (folder / self.path.rpartition("/")[2]).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", opened
        finally:
            opened.set()
            server.shutdown()
