"""What a container runtime must offer, and what they all share."""

from __future__ import annotations

import gzip
import hashlib
import os
import shutil
import stat
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from ..faults import NodeFault
from ..format.image import Image
from ..format.plan import Mount
from ..format.storage import SharedRun
from ..slot import Slot
from ..system.gpus import Gpu

PRIVATE_TMP = "the daemon cannot see this job's private /tmp; in `setup`, export a TMPDIR that it can see"


class Container(NamedTuple):
    name: str
    image: str  # as `Runtime.load` named it
    slot: Slot
    mounts: Sequence[Mount]
    gpus: Sequence[Gpu]
    folder: str  # where it starts
    env: Mapping[str, str]
    secrets: Collection[str] = ()  # more variables, whose values must not show in a list of processes
    has_terminal: bool = False


class Runtime(Protocol):
    name: str
    starts_ranks: bool  # an MPI launcher can start its containers on other nodes
    runs_sif_files: bool
    renumbers_gpus: bool  # a container sees only its own GPUs, which then count from 0
    environment: dict[str, str]  # for its own programs

    def __init__(self, is_cluster: bool) -> None: ...

    def probe(self) -> str:
        """Its version. Raises NodeFault if it does not work here."""

    def drawback(self) -> str:
        """After `probe`: why it may still fail to run an image, so that another should go first; usually empty."""

    def check_mounts(self) -> None:
        """For `doctor`: raises NodeFault if a container could not be given a folder of this job's."""

    def load(self, image: Image, run: SharedRun, slot: Slot) -> str:
        """Make the image ready, unless it is, and name it. Other slots and nodes may be doing the same."""

    def command(self, container: Container, argv: Sequence[str]) -> list[str]:
        """The arguments that run a program in a new container as this user, with its input and output attached."""

    def rank_command(self, container: Container, argv: Sequence[str]) -> list[str]:
        """Like `command`, but for an MPI launcher to start on any node. Only where `starts_ranks` is true."""

    def passing(self, secrets: Mapping[str, str]) -> dict[str, str]:
        """The variables from which the program of `command` or `rank_command` takes the values of those secrets."""

    def removal(self, name: str) -> list[str]:
        """The arguments that end a container that outlives its client; none if that cannot happen."""


def private_folder() -> Path:
    """Node-local, the same for all of a user's jobs, and short enough for sockets."""
    folder = Path(f"/tmp/clusterbench-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise NodeFault(f"{folder} belongs to someone else; ask them or an administrator to remove it")
    return folder


def verified_archive(run: SharedRun, image: Image) -> Path:
    path, checksum = run.file(f"{run.plan.layout.images}/{image.archive}"), hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum.update(block)
    if checksum.hexdigest() != image.checksum:
        raise NodeFault(
            f"the image archive {image.archive} is damaged (wrong checksum); deploy again to export it anew"
        )
    return path


def require_space(folder: str | Path, needed: int, variable: str) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise NodeFault(
            f"unpacking the image takes at least {needed >> 20:,} MB, but {folder} has {free >> 20:,} MB free; in "
            f"`setup`, export a {variable} on a larger local disk"
        )


def unpack(archive: Path, destination: IO[bytes]) -> None:
    """For the runtimes that refuse a gzipped archive."""
    try:
        with gzip.open(archive) as source:
            shutil.copyfileobj(source, destination, 1 << 20)
        destination.flush()
    except (OSError, EOFError, zlib.error) as error:
        raise NodeFault(f"cannot unpack {archive.name}: {error}; check the space in TMPDIR") from None
