"""The three folders in which Tensile expects its task, and leaves its results and logs."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..format.partials import PARTIALS, REPLACED_PARTIALS
from ..format.plan import Mount
from ..system.secrets import Secrets
from .conventions import Convention
from .workspace import empty, keep

FOLDERS = {"TASK": "TaskDir", "RESULT": "ResultDir", "LOG": "LogDir"}


class TensileFolders(Convention):
    needs_gpu = True

    def mounts(self) -> list[Mount]:
        return [Mount(str(empty(self._folder / name)), f"/{name}") for name in FOLDERS.values()]

    @contextlib.contextmanager
    def provided(self, working_folder: Path) -> Iterator[dict[str, str]]:
        folders = {kind: empty(self._folder / name) for kind, name in FOLDERS.items()}
        shard = Path(shutil.copy(self._run.file(self._point.shard), folders["TASK"]))
        seen = {kind: f"/{path.name}" if self._point.image else str(path) for kind, path in folders.items()}
        variables = {f"CLUSTERBENCH_{kind}_DIR": path for kind, path in seen.items()}
        yield {**variables, "CLUSTERBENCH_TASK_FILE": f"{seen['TASK']}/{shard.name}"}

    def keep_outputs(self, attempt: Path, succeeded: bool) -> None:
        """Logs and timings are always kept. Partials go where merging looks for them only after a success."""
        task, secrets = attempt.parent, Secrets(self._run.plan.secrets)
        keep(["*"], self._folder / "LogDir", self._run.root / self._run.plan.layout.logs / task.name, secrets)
        keep([PARTIALS, "2_BenchmarkData"], self._folder / "ResultDir", attempt, secrets)
        if succeeded and (task / PARTIALS).exists():
            attempt.mkdir(exist_ok=True)
            (task / PARTIALS).rename(attempt / REPLACED_PARTIALS)
        with contextlib.suppress(FileNotFoundError):
            (attempt / PARTIALS).rename(task / PARTIALS if succeeded else attempt / "unpublished")
