"""The folders in which a slot's commands run."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..faults import NodeFault, PointCannotRun
from ..format.leftovers import Leftover
from ..format.placeholders import fill
from ..format.plan import WORK, Point, digest
from ..format.storage import SharedRun
from ..slot import Slot
from ..system.processes import locked
from ..system.secrets import Secrets


class Workspace:
    def __init__(self, run: SharedRun, slot: Slot, pool: str) -> None:
        self._run, self._slot, self._pool = run, slot, pool
        self.own = Path(tempfile.mkdtemp(prefix=f"slot{slot.number}-", dir=slot.scratch))
        self._bases: dict[str, Path] = {"": self.own}
        self._leftovers: list[Leftover] = []
        self._made = 0

    def base(self, point: Point) -> Path:
        """Where the point's working folders are made."""
        parent = point.workdir or (WORK if point.mpi else "")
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
            self._leftovers.append(self.leftover(self._bases[parent]))
        return self._bases[parent]

    def leftover(self, folder: Path) -> Leftover:
        """Until this is withdrawn, the folder is removed if the slot dies."""
        return Leftover(folder, self._run.root, self._pool, self._slot.round, self.own)

    def own_folders(self, point: Point) -> tuple[str, ...]:
        """Those under which the point's steps run, each with a closing slash."""
        return tuple(f"{folder}/" for folder in (self._slot.scratch, self._run.root, self.base(point)))

    def git_ceilings(self, point: Point) -> str:
        """Above these, git must not look for a repository: it would find the user's own, and `git apply` do nothing."""
        return ":".join(map(self._without_colon, self.own_folders(point)))

    def _without_colon(self, folder: str) -> str:
        if ":" not in folder:
            return folder
        link = self.own / f"link-{digest(os.fsencode(folder))}"
        with contextlib.suppress(FileExistsError):
            link.symlink_to(folder)
        return str(link)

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
            self.fill(folder, point, contents)
            yield folder
        finally:
            remove(folder)

    def new_name(self, point: Point) -> Path:
        """For a folder. It is new each time, so that no node can have it cached."""
        self._made += 1
        return self.base(point) / f"work{self._made}"

    def fill(self, folder: Path, point: Point, contents: Path | None) -> Path:
        """Make the folder, as a copy of `contents`, or else of the point's files with its templates filled."""
        if source := contents or self.files(point):
            _copy(source, folder)
        else:
            folder.mkdir(parents=True)
        for name in () if contents else point.templates:
            template = Path(f"{source}/{name}")
            text = fill(template.read_bytes().decode(errors="surrogateescape"), point.parameters)
            (folder / name).unlink()
            (folder / name).write_bytes(text.encode(errors="surrogateescape"))
            shutil.copymode(template, folder / name)
        return folder

    def close(self) -> None:
        for folder in self._bases.values():
            remove(folder)
        for leftover in self._leftovers:
            leftover.withdraw()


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


def matching(patterns: Iterable[str], folder: Path) -> set[Path]:
    """The readable files that match, or lie in a folder that does."""
    found = {
        name for pattern in patterns for name in glob.glob(f"{glob.escape(str(folder))}/{pattern}", recursive=True)
    }
    inside = [path for name in found for path in [Path(name), *Path(name).rglob("*")]]
    return {path for path in inside if os.path.isfile(path) and os.access(path, os.R_OK)}


def keep(patterns: Iterable[str], folder: Path, destination: Path, secrets: Secrets) -> bool:
    """Copy what matches. True if anything did."""
    readable = matching(patterns, folder)
    for path in readable:
        copy = destination / secrets.masked(str(path.relative_to(folder)))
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
