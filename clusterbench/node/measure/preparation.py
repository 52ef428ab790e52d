"""`build` and `prepare`. The first of a worker's slots to need one makes it, and the others get what came of it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path

from ..format.plan import Plan, digest, encode
from ..format.records import Record
from ..slot import Slot
from ..system import processes
from .builds import Builds
from .stage import Stage
from .steps import StepFailed, Steps
from .workspace import Workspace, remove


class Preparation:
    def __init__(
        self, plan: Plan, slot: Slot, workspace: Workspace, steps: Steps, builds: Builds, provenance: Record
    ) -> None:
        self._slot, self._workspace, self._steps, self._builds = slot, workspace, steps, builds
        self._machine = [os.uname().machine, provenance.get("cpu"), provenance.get("gpu"), plan.config.get("setup")]

    def built(self, stage: Stage) -> Stage:
        key = self._key(stage, stage.point.build, stage.point.files, *self._machine)

        def build(folder: Path, as_seen: Path) -> None:
            self._run("build", stage.point.build, stage, folder, as_seen)

        return self._once("build", key, stage, lambda folder: self._builds.provide(key, stage.point, build, folder))

    def prepared(self, stage: Stage) -> Stage:
        text = stage.point.prepare
        key = self._key(stage, text, str(stage.contents))
        return self._once("prepare", key, stage, lambda folder: self._run("prepare", text, stage, folder, folder))

    def _key(self, stage: Stage, text: str, *inputs: object) -> str:
        point = stage.point
        templates = point.templates_named_in(f"{point.activate} {text}")
        filled = [digest(self._workspace.filled(point, name)) for name in templates]
        env = sorted(stage.env_for(f"{point.activate} {text}").items())
        return digest(encode([text, point.activate, point.image, point.mounts, env, filled, *inputs]))

    def _run(self, step: str, text: str, stage: Stage, folder: Path, as_seen: Path) -> None:
        self._workspace.fill(folder, stage.point, stage.contents, stage.point.templates_named_in(text))
        self._steps.run(step, stage.shell, stage.command(text, as_seen, stage.env_for(text)), stage.journal)

    def _once(self, step: str, key: str, stage: Stage, make: Callable[[Path], None]) -> Stage:
        folder, journal = self._slot.scratch / f"{step}-{key}", stage.journal
        note = folder.with_suffix(".json")
        with processes.locked(folder.with_suffix(".lock")):
            if not note.exists():
                remove(folder)
                try:
                    make(folder)
                except StepFailed as failure:
                    may_pass_alone = failure.record.get("out_of_memory") and self._slot.places > 1
                    if failure.record["status"] == "failed" and not may_pass_alone:
                        note.write_text(json.dumps([failure.record, journal.read(failure.record["log"])[-20000:]]))
                    raise
                note.write_text("null")
        if earlier := json.loads(note.read_text()):
            record, text = earlier
            raise StepFailed.showing(record, f"{step}, as it failed earlier in this job", text.encode(), journal)
        return stage._replace(contents=folder)
