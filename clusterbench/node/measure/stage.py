"""Where, and with which variables, the steps of one measurement run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from ..format.journal import Journal
from ..format.plan import Point
from ..system.shell import Command, Shell
from .shared_folders import SharedFolder


class Stage(NamedTuple):
    point: Point
    shell: Shell
    journal: Journal
    announce: Callable[[str], None]  # tells `status` which step begins
    ours: Mapping[str, str]  # the variables that say where it runs, and its secrets
    activated: Mapping[str, str] = {}  # those that `activate` has set
    unset: Collection[str] = ()  # and those that it has removed
    contents: Path | None = None  # what `build` and `prepare` have made of the point's files
    shared: tuple[SharedFolder, ...] = ()  # the folders in which they ran

    def command(self, text: str, folder: Path, env: Mapping[str, str], timeout: float | None = None) -> Command:
        return Command(self.shell.script(text), folder, {**self.ours, **env, **self.activated}, timeout, self.unset)
