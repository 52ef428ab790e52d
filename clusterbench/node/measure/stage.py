"""Where, and with which variables, the steps of one measurement run."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from ..format.journal import Journal
from ..format.plan import Point
from ..system.shell import Command, Shell

THREADING_VARIABLES = re.compile(r"(OMP|GOMP|KMP)_\w+|\w+_NUM_THREADS")


class Stage(NamedTuple):
    point: Point
    shell: Shell
    journal: Journal
    ours: Mapping[str, str]  # the variables that say where it runs, and its secrets
    activated: Mapping[str, str] = {}  # those that `activate` has set
    unset: Collection[str] = ()  # and those that it has removed
    contents: Path | None = None  # what a working folder starts with

    def command(self, text: str, folder: Path, env: Mapping[str, str], timeout: float | None = None) -> Command:
        return Command(self.shell.script(text), folder, {**self.ours, **env, **self.activated}, timeout, self.unset)

    def env_for(self, text: str) -> dict[str, str]:
        """For a step that serves many points. It gets thread settings only if it names them, so it serves them all."""
        named = set(re.findall(r"\w+", text))
        return {
            name: value
            for name, value in self.point.env.items()
            if name in named or not THREADING_VARIABLES.fullmatch(name)
        }
