"""Folders outside a job's scratch folder that must not outlive their slot, since they may hold a secret.

If only the slot dies, its watchdog removes them. If its node does, a note in `Work/` tells the next round or command.
"""

from __future__ import annotations

import json
import shlex
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from .plan import WORK
from .storage import create


class Leftover:
    def __init__(self, folder: Path, root: Path, pool: str, round_number: int, scripts: Path) -> None:
        """`scripts` is where the watchdog looks."""
        name = uuid.uuid4().hex
        self._script, self._note = scripts / f"{name}.remove", root / WORK / f"{name}.json"
        self._script.write_text(shlex.join(["rm", "-rf", str(folder), str(self._note)]))
        if round_number:  # `shell` has none, and no job by which to tell that it has ended
            place = folder.relative_to(root) if folder.is_relative_to(root) else folder
            create(self._note, folder=str(place), run=str(root), pool=pool, round=round_number)

    def withdraw(self) -> None:
        self._script.unlink(missing_ok=True)
        self._note.unlink(missing_ok=True)


def abandoned(notes: Mapping[str, bytes], root: str, has_ended: Callable[[str, int], bool]) -> Iterator[str]:
    """The paths to remove, given the files of `Work/`, and a test of a pool's round."""
    for name, data in notes.items():
        try:
            note = json.loads(data)
        except ValueError:
            continue
        if has_ended(note["pool"], note["round"]):
            if note["run"] == root or not note["folder"].startswith("/"):  # a copy has no say outside itself
                yield str(Path(root, note["folder"]))
            yield f"{root}/{WORK}/{name}"
