"""Choose the engine: Docker where it answers, else Podman."""

from shutil import which

from clusterbench.errors import ClusterbenchError
from clusterbench.images.engines.engine import Engine
from clusterbench.images.engines.podman import Podman
from clusterbench.progress import Progress


def connect(progress: Progress) -> Engine:
    from clusterbench.images.engines.docker import Docker  # the SDK is slow to import

    try:
        return Docker()
    except ClusterbenchError:
        if not which("podman"):
            raise
    progress.say("Using Podman for the image, since no Docker engine can be reached")
    return Podman()
