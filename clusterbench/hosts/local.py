"""The host for a run directory on this machine."""

import filecmp
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from clusterbench.hosts import operations
from clusterbench.hosts.host import P, T
from clusterbench.progress import Progress


class LocalHost:
    name = ""
    flags: Sequence[str] = ()

    def call(self, operation: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return operation(*args, **kwargs)

    def upload(self, source: Path, destination: str, progress: Progress) -> None:
        is_there = os.path.exists(destination) and (
            source.samefile(destination) or filecmp.cmp(source, destination, shallow=False)
        )
        if not is_there:
            operations.copy(str(source), [destination])

    def mirror(self, folder: str, parts: Sequence[str], only: Sequence[str] = ("*",)) -> AbstractContextManager[Path]:
        return nullcontext(Path(folder))

    def close(self) -> None:
        pass
