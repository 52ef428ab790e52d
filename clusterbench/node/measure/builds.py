"""`build`: made by the first worker that needs it, and kept in the run directory for all the others.

Nobody waits for a builder, who may be dead. Each builds in a folder of its own, `Builds/<key>/<builder>`, and the first
to write `Builds/<key>.json` wins. A build is never moved, so the absolute paths inside it stay valid. One that has
been written to is discarded, and the next is `<key>-1`.
"""

from __future__ import annotations

import json
import os
import shutil
import stat
from collections import deque
from collections.abc import Callable
from itertools import count
from pathlib import Path

from ..faults import PointCannotRun
from ..format.plan import BUILDS, Mount, Point
from ..format.storage import SharedRun, create, names
from ..slot import Slot
from ..system.secrets import Secrets
from .shared_folders import SharedFolder, discard, is_discarded, portable_signature
from .workspace import Workspace, remove

# A working folder gets copies of a build's first, small files, so that a command may change them. The rest are links.
MOST_BYTES, LARGEST_COPY = 64 << 20, 1 << 20


class Builds:
    def __init__(self, run: SharedRun, slot: Slot, workspace: Workspace, secrets: Secrets) -> None:
        self._run, self._slot, self._workspace, self._secrets = run, slot, workspace, secrets
        self._shared = run.root / BUILDS

    def _source(self, point: Point) -> Path:
        """A container engine may not be allowed into the shared file system, so its containers get a local copy."""
        return self._slot.scratch / BUILDS if point.image and not point.mpi else self._shared

    def mount(self, point: Point) -> Mount:
        for folder in (self._source(point), self._shared):  # the engine would make one that only root may write to
            folder.mkdir(exist_ok=True)
        return Mount(str(self._source(point)), str(self._shared))

    def provide(self, key: str, point: Point, build: Callable[[Path, Path], None], destination: Path) -> SharedFolder:
        """Lay the build out in `destination`. `build` gets its new folder, as we see that and as the command does."""
        name = self._find_or_build(key, point, build)
        published, source = self._shared / name, self._source(point) / name
        if not source.exists():
            remove(draft := source.with_name("copying"))
            shutil.copytree(published, draft, symlinks=True)
            draft.rename(source)
        shared = SharedFolder.as_it_is("build", source, published.parent)
        _lay_out(source, published, destination)
        return shared

    def _find_or_build(self, key: str, point: Point, build: Callable[[Path, Path], None]) -> str:
        """The folder's name within `Builds/`."""
        for name in (f"{key}-{number}" if number else key for number in count()):
            if is_discarded(self._shared / name):
                continue
            if f"{name}.json" not in names(self._shared) and self._build(name, point, build):
                return f"{name}/{self._slot.owner}"
            note = json.loads(self._run.file(f"{BUILDS}/{name}.json").read_bytes())
            if portable_signature(folder := self._run.file(f"{BUILDS}/{note['folder']}")) == note["signature"]:
                return str(note["folder"])
            discard(self._shared / name)
            remove(folder)
        raise AssertionError

    def _build(self, key: str, point: Point, build: Callable[[Path, Path], None]) -> bool:
        """False if another builder was first."""
        name = f"{key}/{self._slot.owner}"
        folder, published = self._source(point) / name, self._shared / name
        leftover, is_kept = self._workspace.leftover(published), False
        try:
            build(folder, published)
            if leak := self._secrets.first_file_with(folder):
                raise PointCannotRun(f"build left a secret in {leak}; remove that file at its end")
            _protect(folder)
            if folder != published:
                shutil.copytree(folder, published, symlinks=True)
            signature = portable_signature(published)
            leftover.withdraw()
            is_kept = True  # if the next line is cut short, the note may still have been written
            is_kept = create(self._shared / f"{key}.json", folder=name, signature=signature)
            return is_kept
        finally:
            for path in () if is_kept else {folder, published}:
                remove(path)
            leftover.withdraw()


def _protect(folder: Path) -> None:
    """Every measurement shares these files. The folders stay writable, so that `rm -r` can remove a run."""
    for parent, _, files in os.walk(folder):
        for path in (Path(parent, name) for name in files):
            if not path.is_symlink():
                path.chmod(stat.S_IMODE(path.stat().st_mode) & ~0o222)


def _lay_out(source: Path, published: Path, destination: Path) -> None:
    """Read from `source`, and link to `published`. The shallowest entries come first. No folder is a link."""
    waiting, size = deque([Path()]), 0
    while waiting:
        relative = waiting.popleft()
        (destination / relative).mkdir()
        for child in sorted(os.scandir(source / relative), key=lambda child: child.name):
            copy, length = destination / relative / child.name, child.stat(follow_symlinks=False).st_size
            if child.is_symlink():
                copy.symlink_to(os.readlink(child))
            elif child.is_dir():
                waiting.append(relative / child.name)
            elif child.is_file() and length <= min(LARGEST_COPY, MOST_BYTES - size):
                shutil.copy2(child, copy)
                copy.chmod(stat.S_IMODE(copy.stat().st_mode) | stat.S_IWUSR)
                size += length
            else:
                copy.symlink_to(published / relative / child.name)
