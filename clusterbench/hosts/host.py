"""The seam between the steps and the machine that holds the run directory."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import ParamSpec, Protocol, TypeVar

from clusterbench.progress import Progress

P = ParamSpec("P")
T = TypeVar("T")


class Host(Protocol):
    name: str  # `[user@]host`, or empty for this machine

    def call(self, operation: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a function of `operations` there, in one round trip. Its OSError is raised here."""

    def upload(self, source: Path, destination: str, progress: Progress) -> None:
        """Make `destination` a verified copy of a large file, with its folders. It appears only when whole."""

    def mirror(self, folder: str, parts: Sequence[str]) -> AbstractContextManager[Path]:
        """A folder on this machine, for reading, that holds those of the named files and subfolders that exist."""

    def close(self) -> None: ...
