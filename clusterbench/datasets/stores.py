"""The places that can hold a dataset. Folders, local or remote, are here, and buckets are in s3.py."""

import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Protocol

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.hosts.local import LocalHost
from clusterbench.progress import SILENT

BLOCK_BYTES = 1 << 20


class Store(Protocol):
    """A store is one flat set of files, in which a file appears whole or not at all."""

    location: str
    calls_at_once: int
    copies_per_call: int

    def sizes(self) -> dict[str, int]:
        """Return every file's size by name. A place that does not exist counts as empty."""

    def prepare(self) -> int | None:
        """Make the place if it is missing, and return its free bytes if it has a limit."""

    def read(self, name: str) -> Iterator[bytes]: ...

    def write(self, name: str, blocks: Iterable[bytes]) -> None: ...

    def copy(self, source: str, names: Sequence[str]) -> None:
        """Make real copies, without bringing the data to this machine."""

    def delete(self, names: Sequence[str]) -> None: ...


class FolderStore:
    calls_at_once, copies_per_call = 4, 1
    host: Host = LocalHost()

    def __init__(self, folder: Path) -> None:
        self.folder = self.location = str(folder)

    def subfolders(self) -> list[str]:
        return sorted(path.name for path in Path(self.folder).iterdir() if path.is_dir())

    def sizes(self) -> dict[str, int]:
        return self.host.call(operations.sizes, self.folder)

    def prepare(self) -> int:
        self.host.call(operations.make_folders, [self.folder])
        return self.host.call(operations.free_bytes, self.folder)

    def read(self, name: str) -> Iterator[bytes]:
        with self.host.mirror(self.folder, [name]) as folder, (folder / name).open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                yield block

    def write(self, name: str, blocks: Iterable[bytes]) -> None:
        operations.write_blocks(f"{self.folder}/{name}", blocks)

    def copy(self, source: str, names: Sequence[str]) -> None:
        self.host.call(operations.copy, f"{self.folder}/{source}", [f"{self.folder}/{name}" for name in names])

    def delete(self, names: Sequence[str]) -> None:
        self.host.call(operations.remove, [f"{self.folder}/{name}" for name in names])


class RemoteStore(FolderStore):
    """This folder is on another host. Each call is a round trip over SSH, so one call makes many copies."""

    calls_at_once, copies_per_call = 1, 50

    def __init__(self, host: Host, folder: str) -> None:
        self.host, self.folder, self.location = host, folder, f"{host.name}:{folder}"

    def write(self, name: str, blocks: Iterable[bytes]) -> None:
        with tempfile.NamedTemporaryFile(prefix="clusterbench-") as file:
            file.writelines(blocks)
            file.flush()
            self.host.upload(Path(file.name), f"{self.folder}/{name}", SILENT)


class _BlockReader(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.blocks, self.rest = blocks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.rest = self.rest or memoryview(next(self.blocks, b""))
        count = min(len(buffer), len(self.rest))
        buffer[:count], self.rest = self.rest[:count], self.rest[count:]
        return count


def as_file(blocks: Iterable[bytes]) -> IO[bytes]:
    """Present blocks as a file, which needs neither the disk nor much memory."""
    return io.BufferedReader(_BlockReader(iter(blocks)))


def folder_on(host: Host, folder: str) -> Store:
    return RemoteStore(host, folder) if host.name else FolderStore(Path(folder))


def is_s3(location: str) -> bool:
    if "://" in location and not location.startswith("s3://"):
        raise UsageError(f"{location}: unknown kind of address; give a folder, or s3://bucket/prefix")
    return location.startswith("s3://")


@contextmanager
def explained(store: Store) -> Iterator[None]:
    """Report an OSError as a message that names the store, instead of a traceback."""
    try:
        yield
    except OSError as error:
        raise ClusterbenchError(f"{store.location}: {error.strerror or error}; put that right and try again") from error
