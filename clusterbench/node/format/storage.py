"""The run directory as a node sees it: on a shared file system, where a file may show up late."""

import contextlib
import errno
import json
import os
import uuid
from pathlib import Path
from typing import Any

from ..faults import NodeFault
from ..system import signals
from ..system.files import read
from .batches import BATCHES, Batch, batch_file, batch_numbers
from .plan import Group, Plan, Point, Task, digest, read_groups
from .records import RECORDS, TaskRecords


def names(folder: Path) -> list[str]:
    """NFS 3 keeps a listing until the folder's time changes, and so for ever if two changes share one clock tick."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ESTALE):
            return []
        raise
    try:
        with contextlib.suppress(AttributeError, OSError):  # as on macOS
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        return os.listdir(descriptor)
    finally:
        os.close(descriptor)


def read_files(folder: Path, suffix: str) -> dict[str, bytes]:
    """The files' contents by name. NFS may list one that cannot be opened yet, which is left out."""
    files = {}
    for name in names(folder):
        if name.endswith(suffix):
            with contextlib.suppress(FileNotFoundError):
                files[name] = read(folder / name)
    return files


def visible(path: Path, patience: float) -> Path:
    """Wait for a file that is known to exist."""
    for _ in signals.ticks(patience, 0.25):
        if path.exists():
            return path
        for folder in path.parents:  # opening one makes NFS drop what it has cached of the names in it
            with contextlib.suppress(OSError):
                os.close(os.open(folder, os.O_RDONLY))
    raise NodeFault(f"cannot see {path}; is the run directory on a file system that the nodes share?")


def read_when_visible(path: Path, patience: float, its_digest: str = "") -> bytes:
    try:
        return read(path, lambda data: digest(data) == its_digest)
    except FileNotFoundError:
        return read(visible(path, patience))


def link(source: Path, name: Path, content: bytes) -> bool:
    """Make a hard link unless the name is taken; True if it is now ours. Only `source` may have this content."""
    try:
        os.link(source, name)
    except (FileExistsError, PermissionError):  # some file systems tell the loser of a race EPERM
        with contextlib.suppress(FileNotFoundError):
            return read(name) == content  # NFS can report failure for a link that it made
        try:  # a lost race whose winner does not show yet, unless a name that nobody wants is refused too
            os.link(source, spare := name.with_name(f".{uuid.uuid4().hex}.tmp"))
        except PermissionError:
            raise OSError(f"cannot make hard links in {name.parent}; put the run where the nodes can") from None
        spare.unlink()
        return False
    return True


def create(path: Path, /, **content: object) -> bool:
    """Write a small JSON file unless it exists. It appears whole."""
    token = uuid.uuid4().hex
    draft = path.with_name(f".{token}.tmp")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_bytes(data := json.dumps({**content, "token": token}).encode())
        return link(draft, path, data)
    finally:
        draft.unlink(missing_ok=True)


class SharedRun:
    def __init__(self, root: Path, plan: Plan) -> None:
        self.root, self.plan = root, plan
        self.tasks = {task.name: task for task in plan.tasks}  # and those of the batches that have been read
        self.open_pools = [name for name, pool in plan.pools.items() if pool.is_steered]
        self._next_batch = plan.first_batch
        self._contents: dict[str, dict[str, Any]] = {}

    def read_batches(self) -> None:
        """They are found by listing the folder, since NFS would remember that the next name was absent."""
        listed = set(batch_numbers(names(self.root / BATCHES)) if self.plan.first_batch else ())
        while (number := self._next_batch) in listed:  # all slots must come to know the tasks in one order
            try:
                batch = Batch.decode(read(self.root / batch_file(number)))
            except (FileNotFoundError, ValueError, TypeError, KeyError):
                return  # it is not here whole yet, and the later ones must wait for it
            self._next_batch += 1
            if batch.first_batch == self.plan.first_batch:
                self.tasks.update((task.name, task) for task in batch.tasks)
                self._contents.update(batch.contents)
                self.open_pools = batch.open_pools

    def tasks_of(self, pool: str) -> list[Task]:
        return [task for task in self.tasks.values() if task.pool == pool]

    def file(self, name: str) -> Path:
        return visible(self.root / name, self.plan.fs_delay)

    def results(self, task: Task) -> Path:
        return self.root / self.plan.layout.results / task.name

    def contents(self, task: Task) -> tuple[list[Group], dict[str, Point]]:
        try:
            path = self.root / self.plan.task_file(task)
            fields = self._contents.get(task.name) or json.loads(
                read_when_visible(path, self.plan.fs_delay, task.version)
            )
            return read_groups(fields["groups"]), {key: Point(**point) for key, point in fields["points"].items()}
        except (ValueError, TypeError, KeyError):
            raise NodeFault(f"{self.plan.task_file(task)} is damaged; deploy again") from None

    def records(self, task: Task) -> TaskRecords:
        return TaskRecords(read_files(self.results(task), RECORDS), task.version)

    def begin(self, task: Task) -> TaskRecords:
        """Make the task's folder. Returns its records, of which a new folder has none."""
        try:
            self.results(task).mkdir(parents=True)
        except FileExistsError:
            return self.records(task)
        return TaskRecords({})

    def is_finished(self, task: Task, history: TaskRecords) -> bool:
        return bool(history.trials) and all(map(history.is_finished, self.contents(task)[0]))

    def progress(self, tasks: list[Task]) -> tuple[int, list[str]]:
        """The sum of their progress, and which of them are finished."""
        progress, finished = 0, []
        begun = set(names(self.root / self.plan.layout.results))
        for task in tasks:
            if task.name in begun:
                history = self.records(task)
                progress += history.progress
                if self.is_finished(task, history):
                    finished.append(task.name)
        return progress, finished
