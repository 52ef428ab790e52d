"""What a slot knows of the other slots on its node, through files in the scratch folder that they share."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from ..slot import Slot
from ..system import signals
from ..system.processes import locked


class SharedFlag:
    """Up for as long as any slot holds it up. It is a shared lock, so a slot that dies lets go of it."""

    def __init__(self, path: Path) -> None:
        self.path, self._file = path, os.open(path, os.O_RDWR | os.O_CREAT)

    def hold(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_SH)

    def drop(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_UN)

    def let_go(self, patience: float = 0) -> bool:
        """True if the others have let go too, or do so within `patience` seconds."""
        self.drop()
        for _ in signals.ticks(patience, 0.02):
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            self.drop()
            return True
        return False


class Neighbours:
    def __init__(self, slot: Slot) -> None:
        self._slot, self._doubts = slot, slot.scratch / "in-doubt"
        self._doubts.mkdir(exist_ok=True)
        self._is_in_doubt = False
        self.present = SharedFlag(slot.scratch / "present.lock")
        self.busy = SharedFlag(slot.scratch / "busy.lock")
        self._measuring = SharedFlag(slot.scratch / "measuring.lock")
        self._entrance = SharedFlag(slot.scratch / "entrance.lock")
        self.present.hold()
        self.busy.hold()

    @contextlib.contextmanager
    def measuring(self, alone: bool) -> Iterator[None]:
        """With `alone`, wait until the other slots' measurements have ended, and keep them from starting more."""
        if alone:
            with locked(self._entrance.path):
                self._measuring.let_go(patience=float("inf"))
                yield
            return
        self._entrance.hold()  # this waits while another slot has locked it
        self._measuring.hold()
        self._entrance.drop()
        try:
            signals.check()
            yield
        finally:
            self._measuring.drop()

    def tell(self, is_in_doubt: bool) -> None:
        """Let the others know whether this slot's measurements keep failing."""
        if is_in_doubt != self._is_in_doubt:
            self._is_in_doubt, mark = is_in_doubt, self._doubts / self._slot.name
            if is_in_doubt:
                mark.touch()
            else:
                mark.unlink(missing_ok=True)

    def in_doubt(self) -> list[str]:
        """The names of the slots whose measurements keep failing, this one included."""
        return os.listdir(self._doubts)

    def all_in_doubt(self) -> bool:
        return len(self.in_doubt()) >= self._slot.places
