"""`build` and `prepare`. The first of a worker's slots to need one makes it, and the others get what came of it."""

from __future__ import annotations

import contextlib
import json
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..faults import NodeFault, PointCannotRun
from ..format.plan import digest, encode
from ..slot import Slot
from ..system import processes
from .builds import Builds
from .program_notes import ProgramNotes
from .setup_steps import SHOWN_BYTES, SetupSteps
from .shared_folders import SharedFolder, is_discarded, make_links_relative
from .stage import Stage
from .steps import StepFailed
from .workspace import Workspace, remove

Make = Callable[[Path], SharedFolder]  # fills the folder of which working folders will be copies


class Preparation:
    def __init__(
        self,
        slot: Slot,
        workspace: Workspace,
        steps: SetupSteps,
        builds: Builds,
        programs: ProgramNotes,
        machine: object,
    ) -> None:
        """`machine` is all about this node that can change a build."""
        self._slot, self._workspace, self._steps = slot, workspace, steps
        self._builds, self._programs, self._machine = builds, programs, machine

    def built(self, stage: Stage) -> Stage:
        key = self._key("build", stage, self._machine)

        def build(folder: Path, as_seen: Path) -> None:
            self._run("build", stage, folder, as_seen)

        return self._once("build", key, stage, lambda folder: self._builds.provide(key, stage.point, build, folder))

    def prepared(self, stage: Stage) -> Stage:
        def prepare(folder: Path) -> SharedFolder:
            self._run("prepare", stage, folder, folder)
            return SharedFolder.as_it_is("prepare", folder, folder.parent)

        return self._once("prepare", self._key("prepare", stage, str(stage.contents)), stage, prepare)

    @contextlib.contextmanager
    def in_use(self, stage: Stage) -> Iterator[None]:
        """If another slot discards a folder while we copy it, that is no fault of the node."""
        try:
            yield
        except (NodeFault, PointCannotRun, OSError):
            self.check(stage, stage.journal.position)
            raise

    def check(self, stage: Stage, log_start: int) -> None:
        """Raises StepFailed if what the two steps made has been written to. They will then be made again."""
        for shared in stage.shared:
            if name := shared.change():
                shared.discard()
                reason = (
                    f"{name}, which all measurements share, was changed after `{shared.step}`; write only to new "
                    "files in the working folder, or make a copy in `before`"
                )
                log = [log_start, stage.journal.position]
                raise StepFailed({"status": "failed", "reason": reason, "started": time.time(), "log": log})

    def _key(self, step: str, stage: Stage, context: object) -> str:
        return digest(encode([stage.point.key_of(step), self._programs.versions(stage, step), context]))

    def _run(self, step: str, stage: Stage, folder: Path, as_seen: Path) -> None:
        self._workspace.fill(folder, stage.point, stage.contents)
        self._steps.run(step, getattr(stage.point, step), stage, as_seen)
        make_links_relative(folder, as_seen)

    def _once(self, step: str, key: str, stage: Stage, make: Make) -> Stage:
        note = self._slot.scratch / f"{step}-{key}.json"
        if not (outcome := _valid(note)):
            with self._steps.awaiting(step, stage), processes.locked(note.with_suffix(".lock")):
                outcome = _valid(note) or self._make(stage, make, note)
        if "record" in outcome:
            heading = f"{step}, as it failed earlier in this job"
            raise StepFailed.showing(outcome["record"], heading, outcome["output"].encode(), stage.journal)
        shared = SharedFolder(*outcome["shared"])
        return stage._replace(contents=Path(outcome["contents"]), shared=(*stage.shared, shared))

    def _make(self, stage: Stage, make: Make, note: Path) -> dict[str, Any]:
        remove(note.with_suffix(""))  # what a dead slot has left, or what was discarded
        folder = note.with_suffix("") / uuid.uuid4().hex[:8] / "contents"
        folder.parent.mkdir(parents=True)
        try:
            return _write(note, shared=make(folder), contents=str(folder))
        except StepFailed as failure:
            record = failure.record
            may_pass_alone = record.get("out_of_memory") and self._slot.places > 1
            if record["status"] != "interrupted" and not may_pass_alone:
                _write(note, record=record, output=stage.journal.read(record["log"])[-SHOWN_BYTES:])
            raise


def _valid(note: Path) -> dict[str, Any] | None:
    """What came of a step; None if it has not been made, or was discarded."""
    outcome = json.loads(note.read_bytes()) if note.exists() else {}
    return None if "shared" in outcome and is_discarded(Path(SharedFolder(*outcome["shared"]).parent)) else outcome


def _write(note: Path, **outcome: object) -> dict[str, Any]:
    """It appears whole, since the other slots read it without the lock."""
    (draft := note.with_suffix(".tmp")).write_bytes(encode(outcome))
    draft.rename(note)
    return outcome
