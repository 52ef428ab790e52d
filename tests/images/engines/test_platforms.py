"""Docker's containerd store on an ARM laptop. The test cluster's Docker is too old, so this stands in for its API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from clusterbench.errors import UsageError
from clusterbench.images.prepare import push
from clusterbench.progress import SILENT
from tests.images.archives import obtained


class Store(BaseHTTPRequestHandler):
    """Every name stands for one index, of which the registry has amd64 and arm64."""

    def do_GET(self):
        url, local = urlsplit(self.path), self.server.architectures
        action, platform = url.path.rpartition("/")[2], parse_qs(url.query).get("platform", [""])[0]
        architecture = json.loads(platform)["architecture"] if platform.startswith("{") else local[0]
        status, reply = 200, {}
        if action == "version":
            reply = {"ApiVersion": "1.49"}
        elif action == "info":
            reply = {"DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]]}
        elif action == "create":
            local += {platform.removeprefix("linux/")} & {"amd64"}
        elif architecture not in local or "sha256:amd64" in url.path:
            status, reply = 404, {"message": "No such image"}
        elif action == "json":
            reply = {
                "Id": f"sha256:{architecture if platform else 'index'}",
                "Os": "linux",
                "Architecture": architecture,
            }
        else:
            self.server.served[action] = architecture
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        body = json.dumps(reply).encode()
        self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def store(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Store) as server:
        server.architectures, server.served = ["arm64"], {}
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_nodes_platform_is_found_saved_and_pushed_beside_this_machines(store):
    local = obtained(ref="localhost/app:1", platform="linux/amd64", push="localhost/team/app")
    list(local.engine.save(local.image.tag))
    push(local, SILENT)
    assert (local.image.architecture, store.served["get"], store.served["push"]) == ("x86_64", "amd64", "amd64")


def test_an_image_without_the_nodes_platform_is_refused(store):
    with pytest.raises(UsageError, match=r"is for aarch64, but image\.platform is linux/s390x"):
        obtained(ref="localhost/app:1", platform="linux/s390x")
