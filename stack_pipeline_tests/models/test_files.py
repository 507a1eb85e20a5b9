import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from stack_pipeline.models.files import FILE_NAMES, RELEASES

# As in a user's program, the library has read its settings before we can change them.
DOWNLOAD = """
import huggingface_hub.constants
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.files import model_files
model_files(EmbeddingSettings())
"""


def test_the_download_asks_for_two_files_and_says_nothing_of_the_user(tmp_path):
    repository, revision = RELEASES["english"]
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, str(self.headers).lower()))
            self.send_response(200)
            self.send_header("X-Repo-Commit", revision)
            self.send_header("ETag", f'"{len(self.path)}"')
            self.send_header("Content-Length", "2")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        environment = {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "HOME": str(tmp_path),
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_TOKEN": "the-users-own",
        }
        subprocess.run([sys.executable, "-c", DOWNLOAD], env=environment, check=True)
        hub.shutdown()
    wanted = {f"/{repository}/resolve/{revision}/{name}" for name in FILE_NAMES}
    assert {path for path, _ in requests} == wanted
    assert not any("authorization" in headers for _, headers in requests)
