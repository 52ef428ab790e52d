"""A run directory, on whichever host it is."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from clusterbench import __version__
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.hosts.local import LocalHost
from clusterbench.node.plan import FORMAT_VERSION, MANIFEST, Plan, digest
from clusterbench.node.rounds import Notes
from clusterbench.progress import SILENT, Progress
from clusterbench.schedulers.scheduler import Scheduler, scheduler_named
from clusterbench.workloads.index import Index

Address = str | os.PathLike[str]
LOCAL_FILE_SYSTEMS = {"ext2/ext3", "ext4", "xfs", "btrfs", "zfs", "tmpfs", "overlayfs", "f2fs"}


@dataclass(frozen=True)
class Ssh:
    """How to reach a run directory given as `[user@]host:folder`."""

    config: Path | None = None
    client: Literal["paramiko", "openssh"] | None = None


@dataclass(frozen=True)
class Location:
    """All names are relative to the run directory."""

    host: Host
    root: str

    def __str__(self) -> str:
        return f"{self.host.name}:{self.root}" if self.host.name else self.root

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def names(self, folder: str = "") -> list[str]:
        return self.host.call(operations.names, self.path(folder))

    def read(self, names: Sequence[str], start: int = 0) -> dict[str, bytes]:
        found = self.host.call(operations.read, [self.path(name) for name in names], start)
        return {name: found[self.path(name)] for name in names if self.path(name) in found}

    def write(self, files: Mapping[str, bytes], executable: bool = False) -> None:
        self.host.call(operations.write, {self.path(name): data for name, data in files.items()}, executable)

    def create(self, name: str, **content: object) -> bool:
        """Write a small JSON file unless it exists. True if this call wrote it."""
        data = json.dumps({**content, "token": os.urandom(16).hex()}).encode()
        return self.host.call(operations.create, self.path(name), data)

    def find_plan(self) -> Plan | None:
        data = self.read([MANIFEST]).get(MANIFEST)
        if data is None or b'"clusterbench"' not in data:
            return None
        try:
            if (version := json.loads(data)["format_version"]) > FORMAT_VERSION:
                raise UsageError(
                    f"{self}/{MANIFEST}: has format version {version}, newer than the {FORMAT_VERSION} that "
                    f"clusterbench {__version__} reads; upgrade clusterbench"
                )
            return Plan.decode(data)
        except (ValueError, TypeError, KeyError) as error:
            raise ClusterbenchError(
                f"{self}/{MANIFEST}: is damaged ({error}); restore it from its copy in Plans/"
            ) from None

    def plan(self) -> Plan:
        if plan := self.find_plan():
            return plan
        raise UsageError(
            f"{self}: is not a run directory; check the path, or run `clusterbench deploy CONFIG RUN` first"
        )

    def index(self, plan: Plan) -> Index:
        try:
            return Index.decode(self.read([plan.index])[plan.index])
        except (ValueError, TypeError, KeyError):
            raise ClusterbenchError(f"{self}/{plan.index}: is missing or damaged; restore it from a copy") from None

    def notes(self, plan: Plan) -> dict[str, Notes]:
        """By pool."""
        files: dict[str, dict[str, bytes]] = {pool: {} for pool in plan.pools}
        for name, data in self.host.call(operations.read_new, self.path("Rounds"), list(files), ".json", {}).items():
            pool, _, note = name.partition("/")
            files[pool][note] = data
        return {pool: Notes(own) for pool, own in files.items()}

    def tag(self, run_id: str) -> str:
        """For job names. The path is in it, so that a copy of a run is not taken for the original."""
        return digest(os.fsencode(run_id + self.root))[:10]

    def scheduler(self, backend: str, run_id: str) -> Scheduler:
        return scheduler_named(backend, self.host, self.root, self.tag(run_id))

    def delay(self, plan: Plan) -> float:
        """How late what a node wrote may show up here."""
        kind = self.host.call(operations.run, ["stat", "--file-system", "--format=%T", self.root])[1].strip()
        return 0 if plan.backend == "local" or kind in LOCAL_FILE_SYSTEMS else plan.fs_delay


def split_address(address: Address) -> tuple[str, str]:
    """The host, empty for this machine, and the folder."""
    text = os.fspath(address)
    remote = isinstance(address, str) and not os.path.exists(text) and re.fullmatch(r"([^/:\s]+):(.*)", text)
    return (remote[1], remote[2] or ".") if remote else ("", text)


@contextmanager
def open_run(address: Address | Location, ssh: Ssh | None = None, progress: Progress = SILENT) -> Iterator[Location]:
    """A Location is passed through, so that several steps can share one connection."""
    if isinstance(address, Location):
        yield address
        return
    name, folder = split_address(address)
    host: Host = LocalHost()
    if name:
        from clusterbench.hosts.ssh.host import SshHost

        host = SshHost(name, **vars(ssh or Ssh()), progress=progress)
    with closing(host):
        try:
            yield Location(host, host.call(operations.resolve, folder))
        except BrokenPipeError:
            raise
        except OSError as error:
            raise ClusterbenchError(_explain(error, os.fspath(address))) from error


def _explain(error: OSError, address: str) -> str:
    remedies = {
        "No space left on device": "free some space, then repeat the command; nothing that was measured is lost",
        "Disk quota exceeded": "free some space, then repeat the command; nothing that was measured is lost",
        "Permission denied": "check who owns it, or choose another folder",
    }
    cause = error.strerror or str(error)
    return f"{error.filename or address}: {cause}; {remedies.get(cause, 'put that right, then repeat the command')}"
