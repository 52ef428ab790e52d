"""What some programs expect to find around them: Tensile's three folders, and SageMaker's /opt/ml."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..containers.runtime import Mount
from ..format.dataset import Dataset
from ..format.plan import PARTIALS, REPLACED_PARTIALS, Point
from ..format.storage import SharedRun
from .workspace import empty, keep

TENSILE_FOLDERS = {"TASK": "TaskDir", "RESULT": "ResultDir", "LOG": "LogDir"}


class Contracts:
    """The folders are node-local, since a container engine may not be allowed into the shared file system."""

    def __init__(self, run: SharedRun, folder: Path) -> None:
        self._run, self._folder = run, folder

    def mounts(self, point: Point) -> list[Mount]:
        targets = {name: f"/{name}" for name in TENSILE_FOLDERS.values()} if point.shard else {}
        if point.dataset:
            targets["ml"] = "/opt/ml"
        mounts = [Mount(str(empty(self._folder / name)), target) for name, target in targets.items()]
        if point.dataset.get("mode") == "file":
            data = str(self._run.file(point.dataset["folder"]))
            mounts.append(Mount(data, data, read_only=True))
        return mounts

    @contextlib.contextmanager
    def honoured(self, point: Point, working_folder: Path) -> Iterator[dict[str, str]]:
        """Yields the variables that name the folders, as the command sees them."""
        if point.shard:
            folders = {kind: empty(self._folder / name) for kind, name in TENSILE_FOLDERS.items()}
            shard = Path(shutil.copy(self._run.file(point.shard), folders["TASK"]))
            seen = {kind: f"/{path.name}" if point.image else str(path) for kind, path in folders.items()}
            variables = {f"CLUSTERBENCH_{kind}_DIR": path for kind, path in seen.items()}
            yield {**variables, "CLUSTERBENCH_TASK_FILE": f"{seen['TASK']}/{shard.name}"}
        elif point.dataset:
            from .sagemaker import sagemaker_tree

            self._run.file(point.dataset["folder"])
            # MPI ranks on other nodes can see only the working folder.
            root = empty(working_folder / ".ml" if point.mpi else self._folder / "ml")
            seen_as = "/opt/ml" if point.image and not point.mpi else str(root)
            with sagemaker_tree(Dataset(**point.dataset), self._run.root, root, seen_as) as variables:
                yield variables
        else:
            yield {}

    def publish_shard(self, point: Point, attempt: Path, succeeded: bool) -> None:
        """Keep Tensile's log and timings. Its partial takes the place where merging looks only on success."""
        task = attempt.parent
        keep(["*"], self._folder / "LogDir", self._run.root / self._run.plan.layout.logs / task.name)
        keep([PARTIALS, "2_BenchmarkData"], self._folder / "ResultDir", attempt)
        if succeeded and (task / PARTIALS).exists():
            attempt.mkdir(exist_ok=True)
            (task / PARTIALS).rename(attempt / REPLACED_PARTIALS)
        with contextlib.suppress(FileNotFoundError):
            (attempt / PARTIALS).rename(task / PARTIALS if succeeded else attempt / "unpublished")
