"""Finding the measurements that ran a program which was then replaced. They must not be pooled with later ones."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Generic, TypeVar

from clusterbench.node.format.plan import PROGRAMS
from clusterbench.node.format.records import Record
from clusterbench.rundir.directory import RunDirectory

T = TypeVar("T")
Note = dict[str, Any]  # on one version of one program; node/measure/program_notes.py writes it


def read_notes(directory: RunDirectory) -> dict[str, Note]:
    """By name."""
    notes = {}
    for name, data in directory.read_folder(PROGRAMS, ".json").items():
        with contextlib.suppress(ValueError):
            notes[name.removesuffix(".json")] = json.loads(data)
    return notes


def own_programs(notes: Mapping[str, Note]) -> set[str]:
    """The paths of those that the run's own steps write."""
    return {note["path"] for note in notes.values() if note["is_own"]}


class ProgramVersions(Generic[T]):
    """Is given the records that count, each with something by which the caller knows it."""

    def __init__(self, directory: RunDirectory) -> None:
        notes = read_notes(directory)
        own, contents = own_programs(notes), defaultdict(set)
        notes = {name: note for name, note in notes.items() if note["path"] not in own}
        for note in notes.values():
            contents[note["key"]].add(note["content"])
        self._notes = {name: note for name, note in notes.items() if len(contents[note["key"]]) > 1}
        self._uses: list[tuple[float, str, str, Note, T]] = []  # when, on which node and CPU, of what, and by whom

    @property
    def may_differ(self) -> bool:
        return bool(self._notes)

    def add(self, record: Record, user: T) -> None:
        for note in filter(None, map(self._notes.get, record.get("programs", ()))):
            self._uses.append((record["started"], record["node"], record.get("cpu", ""), note, user))

    def outdated(self) -> Iterator[tuple[T, str]]:
        """Each with what was replaced.

        Nodes may each have a copy of their own. So what another node ran later counts only if it lies elsewhere, or
        has changed since.
        """
        uses = sorted(self._uses, key=lambda use: use[0])
        on_node = {(note["key"], node): note for _, node, _, note, _ in uses}
        on_cpu = {(note["key"], cpu): note for _, _, cpu, note, _ in uses}
        for started, node, cpu, note, user in uses:
            latest = on_cpu[note["key"], cpu]
            is_successor = latest["path"] != note["path"] or latest["changed"] > started
            if (latest if is_successor else on_node[note["key"], node])["content"] != note["content"]:
                yield user, subject_of(note["word"], note["path"] or latest["path"])


def subject_of(word: str, path: str) -> str:
    """For people."""
    return (path or word) if word else "the loaded modules or venv"
