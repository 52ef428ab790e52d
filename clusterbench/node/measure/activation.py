"""`activate`: shell text such as `module load`, run once, whose variables then hold for the later steps."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from ..faults import PointCannotRun
from ..format.plan import digest, encode
from .program_notes import ProgramNotes
from .setup_steps import SetupSteps
from .stage import Stage
from .workspace import Workspace, remove

SHELLS_OWN = {"_", "PWD", "OLDPWD", "SHLVL"}


class Activations:
    def __init__(self, workspace: Workspace, steps: SetupSteps, programs: ProgramNotes) -> None:
        self._workspace, self._steps, self._programs = workspace, steps, programs
        self._changes: dict[str, tuple[dict[str, str], list[str]]] = {}  # what was set, and what was removed

    def applied(self, stage: Stage) -> Stage:
        point = stage.point
        key = digest(encode([point.key_of("activate"), self._programs.versions(stage, "activate")]))
        if key not in self._changes:
            # The folder stays, since the variables may name it.
            folder = self._workspace.fill(self._workspace.new_name(point), point, None)
            try:
                with self._steps.awaiting("activate", stage):
                    self._changes[key] = self._run(stage, folder)
            except BaseException:
                remove(folder)
                raise
        changed, removed = self._changes[key]
        # The config's own values win, or a module could undo a sweep. Adding to one, as to a PATH, is no conflict.
        own = {**point.env, **({"OMP_NUM_THREADS": ""} if "threads" in point.mpi else {})}
        kept = {name: text for name, text in changed.items() if name not in own or _extends(text, own[name])}
        return stage._replace(activated=kept, unset=removed)

    def _run(self, stage: Stage, folder: Path) -> tuple[dict[str, str], list[str]]:
        files = [self._workspace.own / f"variables-{moment}" for moment in ("before", "after")]
        hiding = "".join(f"unset {name}; " for name in stage.point.secrets)
        before, after = (f"({hiding}command -p env -0) >{shlex.quote(str(file))}" for file in files)
        try:
            self._steps.run("activate", f"{before}; {stage.point.activate}\n{after}", stage, folder)
            old, new = map(_variables, files)
        except FileNotFoundError:
            raise PointCannotRun(
                "activate ended its shell, so its variables are lost; remove `exit` or `exec`"
            ) from None
        finally:
            for file in files:
                file.unlink(missing_ok=True)
        return {name: text for name, text in new.items() if old.get(name) != text}, sorted(old.keys() - new.keys())


def _variables(file: Path) -> dict[str, str]:
    entries = (entry.partition("=") for entry in os.fsdecode(file.read_bytes()).split("\0"))
    return {name: text for name, _, text in entries if re.fullmatch(r"[A-Za-z_]\w*", name) and name not in SHELLS_OWN}


def _extends(text: str, original: str) -> bool:
    return bool(original and re.search(rf"(^|[: ]){re.escape(original)}($|[: ])", text))
