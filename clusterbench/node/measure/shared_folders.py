"""The folders in which `build` and `prepare` ran. Many measurements can reach them, so none may change them."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..format.plan import digest, encode
from ..format.storage import create, names
from .workspace import remove

DISCARDED = "discarded"


class SharedFolder(NamedTuple):
    step: str
    path: str
    signature: str
    parent: str  # where it is marked as discarded, for all who use it or a copy of it

    @classmethod
    def as_it_is(cls, step: str, path: Path, parent: Path) -> SharedFolder:
        return cls(step, str(path), _signature(path), str(parent))

    def change(self) -> str | None:
        """What has been written there since, in words."""
        if _signature(Path(self.path)) == self.signature:
            return None
        entries = () if is_discarded(Path(self.parent)) else _entries(Path(self.path))
        newest = max(entries, key=lambda entry: (stat.S_ISREG(entry[1].st_mode), entry[1].st_ctime_ns), default=None)
        return newest[0] if newest else "a file"

    def discard(self) -> None:
        discard(Path(self.parent))
        remove(Path(self.path))


def is_discarded(parent: Path) -> bool:
    return DISCARDED in names(parent)  # by a listing, since NFS would remember that the name was absent


def discard(parent: Path) -> None:
    create(parent / DISCARDED)


def portable_signature(folder: Path) -> str:
    """One that is the same on every node."""
    files = [(name, status) for name, status in _entries(folder) if stat.S_ISREG(status.st_mode)]
    return digest(encode([(name, status.st_size, int(status.st_mtime)) for name, status in files]))


def make_links_relative(folder: Path, as_seen: Path) -> None:
    """In a copy, a link to the folder's own content must not lead back here. `as_seen` is its path for the step."""
    for name in (name for name, status in _entries(folder) if stat.S_ISLNK(status.st_mode)):
        if (target := Path(os.readlink(folder / name))).is_relative_to(as_seen):
            (folder / name).unlink()
            (folder / name).symlink_to(os.path.relpath(target, (as_seen / name).parent))


def _signature(folder: Path) -> str:
    versions = [
        (name,) if stat.S_ISDIR(status.st_mode) else (name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        for name, status in _entries(folder)
    ]
    return digest(encode(versions))


def _entries(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Python writes its `__pycache__` wherever it imports from, so that does not count."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted((each.name, each.stat(follow_symlinks=False)) for each in listing)
    except (FileNotFoundError, PermissionError):
        return
    for name, status in entries:
        if name != "__pycache__":
            yield prefix + name, status
            if stat.S_ISDIR(status.st_mode):
                yield from _entries(folder / name, f"{prefix}{name}/")
