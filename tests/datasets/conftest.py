import os
import socket
import subprocess
import sys
import urllib.request
import uuid

import pytest

from tests.lab import wait_until

KEY, SECRET = "testkey", "testsecret123"


@pytest.fixture
def clusterbench(tmp_path):
    """Run the command line, check its exit status, and return all that it printed."""

    def run(*arguments, status=0, **variables):
        command = [sys.executable, "-m", "clusterbench", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
        output = done.stdout + done.stderr
        assert done.returncode == status and "Traceback" not in output, output
        return output

    return run


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """The endpoint of a real MinIO on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    folder = tmp_path_factory.mktemp("minio")
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "PATH": os.environ["PATH"], "HOME": str(folder)}
    settings |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    command = ["minio", "server", "--quiet", "--address", address, "--certs-dir", folder / "certs", folder / "data"]

    def is_ready():
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://{address}/minio/health/cluster"
            )
        except OSError:
            return False

    with subprocess.Popen(command, env=settings) as server:
        try:
            wait_until(is_ready)
            yield f"http://{address}"
        finally:
            server.kill()


@pytest.fixture
def bucket(minio, monkeypatch):
    """The address of a bucket that does not exist yet."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": minio,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    return f"s3://b{uuid.uuid4().hex}"
