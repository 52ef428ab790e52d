"""The interface to the machine that holds the run directory, be it this one or one reached over SSH."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import ParamSpec, Protocol, TypeVar

from clusterbench.progress import Progress

P = ParamSpec("P")
T = TypeVar("T")


class Host(Protocol):
    name: str  # It is `[user@]host`, or empty for this machine.
    flags: Sequence[str]  # With these, another clusterbench command reaches it in the same way.

    def call(self, operation: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a function of `operations` or `programs` on the host, in one round trip. An OSError is raised here."""

    def upload(self, source: Path, destination: str, progress: Progress) -> None:
        """Copy a large file to the host, creating its folders. `destination` appears only once it is complete."""

    def mirror(self, folder: str, parts: Sequence[str], only: Sequence[str] = ("*",)) -> AbstractContextManager[Path]:
        """Give a local folder from which to read `parts`, the files and subfolders of `folder` that are wanted.

        Files that match none of the patterns in `only` may be left out.
        """

    def close(self) -> None: ...
