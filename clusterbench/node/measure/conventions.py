"""Some programs expect fixed folders around them. A convention provides those for one measurement.

The folders are node-local, since a container engine may not be allowed into the shared file system.
"""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ..format.plan import Mount, Point
from ..format.storage import SharedRun


class Convention:
    """That of a plain command, which expects nothing."""

    needs_gpu = False  # even where the job has asked for none

    def __init__(self, run: SharedRun, point: Point, folder: Path) -> None:
        self._run, self._point, self._folder = run, point, folder

    def mounts(self) -> list[Mount]:
        return []

    def provided(self, working_folder: Path) -> AbstractContextManager[dict[str, str]]:
        """Fills the folders, and gives the variables that name them as the command sees them."""
        return nullcontext({})

    def keep_outputs(self, attempt: Path, succeeded: bool) -> None:
        """`attempt` is the folder for the attempt's files."""
