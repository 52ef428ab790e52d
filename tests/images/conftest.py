import json
import sys

import pytest

from clusterbench.node.format.image import Image
from tests.busybox import build_context

PREPARE = """
import dataclasses, json, sys
from pathlib import Path
from clusterbench.config.keys.sources import ImageSource
from clusterbench.errors import ClusterbenchError
from clusterbench.images.prepare import export, obtain, push
from clusterbench.progress import SILENT
source = ImageSource(**json.loads(sys.argv[1]))
try:
    with open("build.log", "wb") as log:
        obtained = obtain(source, log, SILENT)
    image = push(obtained, SILENT) if source.push else export(obtained, Path("Image"), SILENT)
except ClusterbenchError as error:
    sys.exit(str(error))
print(json.dumps(dataclasses.asdict(image)))
"""


@pytest.fixture(autouse=True)
def no_engine_of_this_machine(tmp_path, monkeypatch):
    """Nor its credentials. Podman is tested only inside the lab."""
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no.sock")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("clusterbench.images.engines.engine.which", lambda name: None)


@pytest.fixture
def docker(lab, monkeypatch):
    """Points this process at the login host's engine, and runs docker commands there."""
    monkeypatch.setenv("DOCKER_HOST", lab.docker_host)
    return lambda *arguments, **options: lab.run("docker", *arguments, **options).strip()


@pytest.fixture
def context(tmp_path):
    return busybox_with(tmp_path / "context")


def busybox_with(folder):
    def write(*lines):
        with (build_context(folder) / "Dockerfile").open("a") as file:
            file.writelines(f"{line}\n" for line in lines)
        return folder

    return write


class User:
    """The lab's unprivileged user, at work in a folder of their own."""

    def __init__(self, lab):
        self.lab, self.folder = lab, lab.folder()
        self.context = busybox_with(self.folder / "context")

    def run(self, *argv, **options):
        return self.lab.run(*argv, cwd=self.folder, **options).strip()

    def prepare(self, engine="docker", *, env=None, status=0, host="login", **keys):
        """The Image, or with status=1 the error."""
        env = {**({"DOCKER_HOST": "unix:///tmp/no.sock"} if engine == "podman" else {}), **(env or {})}
        source = json.dumps(keys, default=str)
        output = self.run(sys.executable, "-c", PREPARE, source, env=env, status=status, host=host)
        assert "Traceback" not in output
        return output if status else Image(**json.loads(output.splitlines()[-1]))

    def log(self):
        return (self.folder / "build.log").read_text()


@pytest.fixture
def user(lab):
    return User(lab)
