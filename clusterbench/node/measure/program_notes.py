"""Recording which outside programs a measurement ran, so that two versions of one are never pooled.

Each version gets a note in `Programs/`, named by its content. A record lists the names of its notes.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..format.plan import PROGRAMS, Point, digest, encode
from ..format.program_names import ENVIRONMENT, STEPS, program_names
from ..format.storage import create, names
from ..system import programs
from ..system.secrets import Secrets
from .stage import Stage
from .workspace import Workspace

Snapshot = dict[str, dict[str, Any]]  # by the key of each word that names a program


class ProgramNotes:
    def __init__(self, root: Path, workspace: Workspace, inherited: Mapping[str, str], secrets: Secrets) -> None:
        self._root, self._workspace, self._inherited, self._secrets = root, workspace, inherited, secrets
        self._inspector = programs.Inspector()
        self._own: set[str] = set()  # the paths of the programs that this run's own steps write
        self._latest: dict[str, tuple[dict[str, Any], str]] = {}  # by key: a version, and the name of its note

    def snapshot(self, stage: Stage, steps: Sequence[str] = STEPS) -> Snapshot:
        """What the words of these steps stand for now."""
        variables = {**self._inherited, **stage.point.env, **stage.activated}
        variables["CLUSTERBENCH_PYTHON"] = stage.ours["CLUSTERBENCH_PYTHON"]
        ours, found = self._workspace.own_folders(stage.point), {}
        for key, name in program_names(stage.point, steps).items():
            if name == ENVIRONMENT:
                found[key] = {**programs.environment(self._inherited), "word": ""}
                continue
            own = programs.with_assignments(variables, name.assignments) if name.assignments else variables
            if program := self._inspector.program(name.word, name.is_run, own, ours):
                found[key] = {**program, "word": name.word}
        return found

    def versions(self, stage: Stage, step: str) -> list[str]:
        """Of the programs that a shared step and `activate` name. If one changes, the step must be made again."""
        found = self.snapshot(stage, ["activate", step]).values()
        return [program["content"] for program in found if program["path"] not in self._own]

    def note(self, point: Point, first: Snapshot, ready: Snapshot, last: Snapshot, has_passed: bool) -> list[str]:
        """The snapshots are from a measurement's start, its command's start, and its end. Returns the notes' names."""
        setup = " ".join([point.build, point.prepare, point.before])
        for key, program in last.items():
            is_rewritten = ready.get(key) != first.get(key) and _names_folder_of(setup, program["path"])
            if is_rewritten or (has_passed and key not in first):
                self._own.add(program["path"])
        seen = (self._name(key, program) for snapshot in (first, ready, last) for key, program in snapshot.items())
        return list(dict.fromkeys(seen))

    def _name(self, key: str, program: dict[str, Any]) -> str:
        program = {**program, "key": key, "is_own": program["path"] in self._own}
        if key not in self._latest or self._latest[key][0] != program:
            data = self._secrets.masked_bytes(encode({**program, "changed": programs.changed_at(program["files"])}))
            if f"{digest(data)}.json" not in names(self._root / PROGRAMS):
                create(self._root / PROGRAMS / f"{digest(data)}.json", **json.loads(data))
            self._latest[key] = program, digest(data)
        return self._latest[key][1]


def _names_folder_of(text: str, path: str) -> bool:
    """As `make install PREFIX=/opt/solver` does for /opt/solver/bin/solve."""
    return any(re.search(rf"{re.escape(str(folder))}/?(?![\w/.-])", text) for folder in list(Path(path).parents)[:-1])
