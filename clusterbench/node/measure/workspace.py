"""The folders in which a slot's commands run."""

from __future__ import annotations

import contextlib
import glob
import os
import shlex
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ..faults import NodeFault, PointCannotRun
from ..format.placeholders import fill
from ..format.plan import Point
from ..format.storage import SharedRun
from ..slot import Slot
from ..system.processes import locked
from ..system.secrets import Secrets


class Workspace:
    def __init__(self, run: SharedRun, slot: Slot) -> None:
        self._run, self._slot = run, slot
        self.own = Path(tempfile.mkdtemp(prefix=f"slot{slot.number}-", dir=slot.scratch))
        self._bases: dict[str, Path] = {"": self.own}
        self._made = 0

    def base(self, point: Point) -> Path:
        """Where the point's working folders are made."""
        parent = point.workdir or ("Work" if point.mpi else "")
        if parent not in self._bases:
            path = self._run.root / os.path.expandvars(os.path.expanduser(parent))
            try:
                if "$" in str(path.relative_to(self._run.root) if path.is_relative_to(self._run.root) else path):
                    raise PointCannotRun(f"workdir {parent} names a variable that is not set here; set it in `setup`")
                path.mkdir(parents=True, exist_ok=True)
                self._bases[parent] = Path(tempfile.mkdtemp(prefix="clusterbench-", dir=path)).resolve()
            except OSError as error:
                raise PointCannotRun(
                    f"cannot make a working folder in {path}: {error.strerror}; correct `workdir`"
                ) from None
            (self.own / f"base{len(self._bases)}.remove").write_text(f"rm -rf {shlex.quote(str(self._bases[parent]))}")
        return self._bases[parent]

    def files(self, point: Point) -> Path | None:
        """The point's `files` and unfilled templates, unpacked once for the worker."""
        if not point.files:
            return None
        folder = self._slot.scratch / f"files-{Path(point.files).stem}"
        if not folder.exists():
            with locked(folder.with_suffix(".lock")):
                if not folder.exists():
                    _extract(self._run.file(point.files), draft := folder.with_suffix(".tmp"))
                    draft.rename(folder)
        return folder

    @contextlib.contextmanager
    def working_folder(self, point: Point, contents: Path | None) -> Iterator[Path]:
        folder = self.new_name(point)
        try:
            self.fill(folder, point, contents, point.templates)
            yield folder
        finally:
            remove(folder)

    def new_name(self, point: Point) -> Path:
        """For a folder. It is new each time, so that no node can have it cached."""
        self._made += 1
        return self.base(point) / f"work{self._made}"

    def fill(self, folder: Path, point: Point, contents: Path | None, templates: Collection[str]) -> Path:
        """Make the folder, with a copy of `contents` and these templates filled.

        The point's other templates are left out: a step that reads one unfilled must fail, not serve all points.
        """
        if contents:
            _copy(contents, folder)
        else:
            folder.mkdir(parents=True)
        for name in point.templates:
            (folder / name).unlink(missing_ok=True)
            if name in templates:
                (folder / name).write_bytes(self.filled(point, name))
                shutil.copymode(f"{self.files(point)}/{name}", folder / name)
        return folder

    def filled(self, point: Point, template: str) -> bytes:
        source = self.files(point)
        assert source
        text = (source / template).read_bytes().decode(errors="surrogateescape")
        return fill(text, point.parameters).encode(errors="surrogateescape")

    def close(self) -> None:
        for folder in self._bases.values():
            remove(folder)


def _copy(contents: Path, folder: Path) -> None:
    try:
        shutil.copytree(contents, folder, symlinks=True)
        # The copy has taken its source's modes. Without this bit, new files would count against another group's quota.
        for parent, _, _ in os.walk(folder) if folder.parent.stat().st_mode & stat.S_ISGID else ():
            os.chmod(parent, os.stat(parent).st_mode | stat.S_ISGID)
    except shutil.Error as error:
        source, _, cause = error.args[0][0]
        if os.path.isfile(source) and os.access(source, os.R_OK):
            raise NodeFault(f"cannot fill a working folder: {cause}") from None
        raise PointCannotRun(
            f"{Path(source).name} is unreadable or no plain file; remove it at the end of `prepare` or `build`"
        ) from None


def _extract(archive: Path, folder: Path) -> None:
    try:
        with tarfile.open(archive) as tar:
            folder.mkdir(exist_ok=True)
            tar.extraction_filter = lambda member, _: member  # deploy wrote it, and checked every name and link
            tar.extractall(folder)
    except tarfile.TarError as error:
        raise NodeFault(f"{archive} is damaged ({error}); deploy again") from None


def keep(patterns: Iterable[str], folder: Path, destination: Path, secrets: Secrets) -> bool:
    """Copy what matches. True if anything did."""
    found = {
        name for pattern in patterns for name in glob.glob(f"{glob.escape(str(folder))}/{pattern}", recursive=True)
    }
    inside = [path for name in found for path in [Path(name), *Path(name).rglob("*")]]
    readable = {path for path in inside if os.path.isfile(path) and os.access(path, os.R_OK)}
    for path in readable:
        copy = destination / path.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as source, copy.open("wb") as file:
            with contextlib.closing(secrets.masking(file.write)) as masked:
                shutil.copyfileobj(source, masked)
            file.flush()
            os.fsync(file.fileno())
    return bool(readable)


def remove(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()  # far quicker, where a command has left nothing
        return
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # the command has left read-only folders
        with contextlib.suppress(OSError):
            folder.chmod(0o700)
            for parent, subfolders, _ in os.walk(folder):
                for path in (Path(parent, name) for name in subfolders):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def empty(folder: Path) -> Path:
    """Remove a folder's content but not the folder itself, which a running container may have mounted."""
    folder.mkdir(exist_ok=True)
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            remove(entry)
        else:
            entry.unlink()
    return folder
