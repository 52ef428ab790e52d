"""The places that can hold a dataset. Folders, local or remote, are here, and buckets are in s3.py."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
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

    def __init__(self, folder: Path) -> None:
        self.folder, self.location = folder, str(folder)

    def subfolders(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir() if path.is_dir())

    def sizes(self) -> dict[str, int]:
        if not self.folder.exists():
            return {}
        with os.scandir(self.folder) as entries:
            return {entry.name: entry.stat().st_size for entry in entries if entry.is_file()}

    def prepare(self) -> int:
        self.folder.mkdir(parents=True, exist_ok=True)
        return shutil.disk_usage(self.folder).free

    def read(self, name: str) -> Iterator[bytes]:
        with (self.folder / name).open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                yield block

    def write(self, name: str, blocks: Iterable[bytes]) -> None:
        with self._draft(name) as draft, draft.open("wb") as file:
            file.writelines(blocks)

    def copy(self, source: str, names: Sequence[str]) -> None:
        for name in names:
            with self._draft(name) as draft:
                shutil.copyfile(self.folder / source, draft)

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            (self.folder / name).unlink(missing_ok=True)

    @contextmanager
    def _draft(self, name: str) -> Iterator[Path]:
        draft = self.folder / f".{name}.{uuid.uuid4().hex}.tmp"
        try:
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())  # Otherwise the disk would still be busy during the first measurements.
            draft.replace(self.folder / name)
        finally:
            draft.unlink(missing_ok=True)


class RemoteStore:
    """This folder is on another host. Each call is a round trip over SSH, so one call makes many copies."""

    calls_at_once, copies_per_call = 1, 50
    _COPY = 'cd "$1"; from=$2; shift 2; for to; do cp "$from" ".$to.$$.tmp"; mv ".$to.$$.tmp" "$to"; done'

    def __init__(self, host: Host, folder: str) -> None:
        self.host, self.folder, self.location = host, folder, f"{host.name}:{folder}"

    def sizes(self) -> dict[str, int]:
        listing = self._shell(r'[ ! -e "$1" ] || find -L "$1" -maxdepth 1 -type f -printf "%s/%f/"').split("/")
        return {name: int(size) for size, name in zip(listing[::2], listing[1::2], strict=False)}

    def prepare(self) -> int:
        blocks, block_bytes = self._shell('mkdir -p "$1"; stat -f -c "%a %S" "$1"').split()
        return int(blocks) * int(block_bytes)

    def read(self, name: str) -> Iterator[bytes]:
        with self.host.mirror(self.folder, [name]) as folder:
            yield from FolderStore(folder).read(name)

    def write(self, name: str, blocks: Iterable[bytes]) -> None:
        with tempfile.NamedTemporaryFile(prefix="clusterbench-") as file:
            file.writelines(blocks)
            file.flush()
            self.host.upload(Path(file.name), f"{self.folder}/{name}", SILENT)

    def copy(self, source: str, names: Sequence[str]) -> None:
        self._shell(self._COPY, source, *names)

    def delete(self, names: Sequence[str]) -> None:
        self.host.call(operations.remove, [f"{self.folder}/{name}" for name in names])

    def _shell(self, script: str, *arguments: str) -> str:
        argv = ["sh", "-ec", script, "sh", self.folder, *arguments]
        status, output, errors = self.host.call(operations.run, argv, 6 * 3600)
        if status:
            raise ClusterbenchError(f"{self.location}: {errors.strip()}; put that right and try again")
        return output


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
