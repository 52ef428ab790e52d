"""What a container engine must do for us, and the choice between Docker and Podman."""

from collections.abc import Iterator
from shutil import which
from typing import Protocol

from clusterbench.errors import ClusterbenchError
from clusterbench.images.build.request import BuildRequest
from clusterbench.images.engines.credentials import Login
from clusterbench.images.engines.docker import DockerEngine
from clusterbench.images.engines.output import EngineOutput
from clusterbench.images.engines.podman import PodmanEngine
from clusterbench.images.identity import ImageConfig
from clusterbench.images.streams import Chunks
from clusterbench.progress import Progress


class ImageEngine(Protocol):
    """A method that takes `output` returns whether it succeeded, and leaves the reason there. The others raise."""

    name: str

    def build(self, request: BuildRequest, tag: str, output: EngineOutput) -> bool: ...
    def pull(self, reference: str, platform: str | None, login: Login | None, output: EngineOutput) -> bool: ...
    def push(self, reference: str, login: Login | None, output: EngineOutput) -> bool: ...
    def load(self, tar: Iterator[bytes], output: EngineOutput) -> bool: ...
    def save(self, tag: str) -> Chunks: ...
    def tag(self, reference: str, name: str) -> None: ...
    def untag(self, name: str) -> None: ...
    def remove(self, name: str) -> None:
        """Remove the name, and the image too if that was its last. The images that it was built on stay."""

    def inspect(self, reference: str) -> ImageConfig | None:
        """Return None if the engine does not have the image."""


def connect(platform: str | None, progress: Progress) -> ImageEngine:
    try:
        return DockerEngine(platform)
    except ClusterbenchError:
        if not which("podman"):
            raise
    progress.say("Using Podman for the image, since no Docker engine can be reached")
    return PodmanEngine()
