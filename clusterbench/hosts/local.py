"""The host for a run directory on this machine."""

import os
import shutil
import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from clusterbench.hosts import operations
from clusterbench.hosts.host import P, T
from clusterbench.progress import Progress


class LocalHost:
    name = ""

    def call(self, operation: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return operation(*args, **kwargs)

    def upload(self, source: Path, destination: str, progress: Progress) -> None:
        target = Path(destination)
        if target.exists() and (
            target.samefile(source) or operations.checksum(destination) == operations.checksum(str(source))
        ):
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            shutil.copyfile(source, partial)
            with partial.open("rb") as file:
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def mirror(self, folder: str, parts: Sequence[str], only: Sequence[str] = ("*",)) -> AbstractContextManager[Path]:
        return nullcontext(Path(folder))

    def close(self) -> None:
        pass
