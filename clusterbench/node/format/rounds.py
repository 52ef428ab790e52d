"""Rounds. A claim holds for one round of jobs; the next starts once that has ended, and takes what is unfinished.

`Rounds/<pool>/<number>.<note>.json` are notes on a round, each written once. The first is its `order`.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from .hostlist import expand

MAX_IDLE_ROUNDS = 3


@dataclass(frozen=True)
class RoundOrder:
    """What a round is asked to do."""

    plan: str
    first: int  # the round that `clusterbench run` started, of which this is a successor
    progress: int  # the pool's count of trials when this was written
    finished: list[str]  # tasks that workers can skip unread
    idle: int = 0  # rounds in a row that made no progress
    exclude: list[str] = field(default_factory=list)  # nodes found faulty
    needs: list[str] = field(default_factory=list)  # new files that a worker must see before it starts
    submission: str = ""  # for a round started by hand, what its workers have in common
    token: str = ""

    def following(self, progress: int, finished: list[str], faulty: Collection[str]) -> RoundOrder | None:
        """The next round's order; None if too many rounds in a row have recorded nothing."""
        idle = self.idle + 1 if progress == self.progress else 0
        if idle >= MAX_IDLE_ROUNDS:
            return None
        return replace(self, progress=progress, finished=finished, idle=idle, exclude=sorted({*self.exclude, *faulty}))


def note_path(pool: str, number: int, note: str) -> str:
    return f"Rounds/{pool}/{number:04d}.{note}.json"


class RoundNotes:
    """All that is on record about one pool's rounds."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._notes: dict[int, dict[str, Any]] = {}
        for name, data in files.items():
            number, _, note = name[: -len(".json")].partition(".")
            try:
                round_number, content = int(number), dict(json.loads(data))
            except (ValueError, TypeError):
                continue  # a damaged note counts as never written
            self._notes.setdefault(round_number, {})[note] = {"reason": "", "nodes": "", "jobs": [], **content}

    @property
    def latest(self) -> int:
        return max(self._notes, default=0)

    @property
    def latest_queued(self) -> int:
        return max((number for number, notes in self._notes.items() if notes.keys() & {"queued", "started"}), default=0)

    def get(self, number: int, note: str) -> dict[str, Any] | None:
        return self._notes.get(number, {}).get(note)

    def order(self, number: int) -> RoundOrder | None:
        note = self.get(number, "order") or {}
        try:
            return RoundOrder(**{field.name: note[field.name] for field in fields(RoundOrder)})
        except KeyError:
            return None

    def faults(self) -> dict[str, str]:
        """Node -> why it could not measure, since a person last started the run."""
        order = self.order(self.latest)
        return self.about_nodes("fault", order.first) if order else {}

    def retired_slots(self) -> dict[str, str]:
        """Node and slot -> why it could not measure, since a person last started the run."""
        order = self.order(self.latest)
        return {note["nodes"]: note["reason"] for note in self._of_kind("retired", order.first)} if order else {}

    def about_nodes(self, kind: str, since: int) -> dict[str, str]:
        """Node -> reason, for the notes named `<kind>.<node>`."""
        return {node: note["reason"] for note in self._of_kind(kind, since) for node in expand(note["nodes"])}

    def _of_kind(self, kind: str, since: int) -> list[dict[str, Any]]:
        return [
            content
            for number in sorted(self._notes)
            for note, content in self._notes[number].items()
            if number >= since and note.startswith(f"{kind}.")
        ]
