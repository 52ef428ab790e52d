"""Running `activate`, `build` and `prepare` within `build_timeout`. One that hangs does so once, not for each point."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from ..faults import Stopped
from ..format.records import Record
from ..format.storage import create, names
from ..system.files import read
from .stage import Stage
from .steps import StepFailed, Steps

USUAL_TIMEOUT = 3600
SHOWN_BYTES = 20_000


class SetupSteps:
    def __init__(self, steps: Steps, timeouts: Path, time_limit: float | None) -> None:
        """The folder `timeouts` tells all of the pool's workers and later rounds of the steps that have hung."""
        self._steps, self._timeouts, self._time_limit = steps, timeouts, time_limit
        self._stopped_in: tuple[str, Stage] | None = None

    @contextlib.contextmanager
    def awaiting(self, step: str, stage: Stage) -> Iterator[None]:
        """Around the wait for a step, whether this slot runs it or another."""
        stage.announce(step)
        try:
            yield
        except Stopped:
            self._stopped_in = step, stage
            raise

    def run(self, step: str, text: str, stage: Stage, folder: Path) -> None:
        """Raises StepFailed."""
        point, note = stage.point, self._note(step, stage)
        if note.name in names(note.parent):
            earlier = json.loads(read(note))
            heading = f"{step}, as it timed out earlier in this run"
            raise StepFailed.showing(earlier["record"], heading, earlier["output"].encode(), stage.journal)
        timeout = point.build_timeout or min(USUAL_TIMEOUT, self._time_limit or USUAL_TIMEOUT)
        try:
            self._steps.run(step, stage.shell, stage.command(text, folder, point.env, timeout), stage.journal)
        except StepFailed as failure:
            if (record := failure.record)["status"] == "timeout":
                key = "slurm.time" if timeout == self._time_limit else "build_timeout"
                record.update(_timed_out(step, record["reason"], key))
                create(note, record=record, output=stage.journal.read(record["log"])[-SHOWN_BYTES:])
            raise

    def give_up(self) -> str | None:
        """For a job that has reached its time limit with nothing done. If a step took that time, returns the reason."""
        if not self._stopped_in:
            return None
        step, stage = self._stopped_in
        record = _timed_out(step, f"{step} timed out with its job", "slurm.time")
        create(self._note(step, stage), record=record, output="")
        return str(record["reason"])

    def _note(self, step: str, stage: Stage) -> Path:
        return self._timeouts / f"{stage.point.key_of(step)}.json"


def _timed_out(step: str, cause: str, key: str) -> Record:
    reason = f"{cause}; see its output for why it hangs, or raise {key}, then use --retry-failed"
    return {"status": "timeout", "step": step, "reason": reason, "hopeless": True}
