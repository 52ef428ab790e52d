"""What the records of a task say about each of its groups. Workers and the command judge by the same rules."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from .built_ins import BUILT_IN_METRICS
from .plan import Group
from .seal import is_sealed

RECORDS = ".jsonl"
Record = dict[str, Any]

NUMBER = (int, float)
FIELD_TYPES: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(["group", "point", "status", "reason", "artifacts", "job", "cpus", "gpus", "unmetered"], str),
    **dict.fromkeys(["node", "node_list", "failed_node", "cpu", "kernel", "gpu", "gpu_driver", "runtime"], str),
    "started": NUMBER,
    **dict.fromkeys([*BUILT_IN_METRICS, "job_started", "ended"], NUMBER),
    "slot": int,
    **dict.fromkeys(["log", "programs", "unwritten", "appended"], list),
    "peer": dict,
}
_BEGUN = {"group", "point", "node", "started"}
REQUIRED_FIELDS: dict[str, Set[str]] = {  # by status
    "retry": {"group"},
    "started": _BEGUN,
    "ok": {*_BEGUN, "seconds", "log"},
    **dict.fromkeys(["failed", "timeout", "interrupted"], frozenset({*_BEGUN, "reason"})),
}


def attempt_name(round_number: int, turn: int, owner: str) -> str:
    """The names sort in the order of the attempts. Turn 0 is for `--retry-failed`, which comes before a round."""
    return f"{round_number:04d}-{turn:03d}-{owner}"


def round_of(attempt: str) -> int:
    return int(attempt.partition("-")[0])


def suspects(record: Record) -> list[str]:
    """The nodes that a failure points at: that of the rank that failed first, or else all on which it ran."""
    return str(record.get("failed_node") or record.get("node_list") or record["node"]).split(",")


def slot_name(number: int, gpus: str) -> str:
    """What tells a slot from the others on its node. Local workers share slot numbers, but never GPUs."""
    short = re.sub(r"GPU-|(-\w{4}){3}-\w{12}", "", gpus)  # a UUID's first eight digits
    return f"slot {number} (GPU {short})" if gpus else f"slot {number}"


class Trial:
    """The records that one attempt made of one group."""

    def __init__(self, attempt: str, round_number: int) -> None:
        self.attempt, self.round = attempt, round_number
        self.records: dict[str, Record] = {}  # each point's latest: its start, or its result

    @property
    def statuses(self) -> list[str]:
        return [record["status"] for record in self.records.values()]

    @property
    def node(self) -> str:
        return str(next(iter(self.records.values()))["node"])

    @property
    def slot(self) -> str:
        record = next(iter(self.records.values()))
        return slot_name(record.get("slot", 0), record.get("gpus", ""))

    @property
    def suspects(self) -> set[str]:
        return {node for record in self.records.values() if record["status"] != "ok" for node in suspects(record)}

    def passed(self, group: Group) -> bool:
        return self.statuses.count("ok") == len(group.points)

    def is_whole(self, group: Group) -> bool:
        return len(self.records) == len(group.points) and not {"started", "interrupted"}.intersection(self.statuses)


class TaskRecords:
    def __init__(self, files: Mapping[str, bytes], version: str = "") -> None:
        """`files` maps the names of a task's record files to their content, and `version` is the task's."""
        decode = _sealed_records if is_sealed(version, files) else _records
        self.trials: dict[str, list[Trial]] = {}  # by group, since the last `--retry-failed`
        self.set_aside: dict[str, list[Trial]] = {}
        for name in sorted(files):
            if re.match(r"\d+-", name):  # a copied run may hold other files, such as the `._*` that macOS leaves
                self.add(name[: -len(RECORDS)], decode(files[name]))

    def add(self, attempt: str, records: Iterable[Record]) -> None:
        round_number = round_of(attempt)
        for record in records:
            trials = self.trials.setdefault(record["group"], [])
            if record["status"] == "retry":
                self.set_aside.setdefault(record["group"], []).extend(trials)
                trials.clear()
                continue
            if not trials or trials[-1].attempt != attempt:
                trials.append(Trial(attempt, round_number))
            trials[-1].records[record["point"]] = record

    @property
    def progress(self) -> int:
        """How many trials have brought a group nearer to its end. Rounds go on only while this grows."""
        trials = (trial for own in self.trials.values() for trial in own)
        return sum(not any(record.get("blameless") for record in trial.records.values()) for trial in trials)

    def of(self, group: Group) -> list[Trial]:
        return self.trials.get(group.key, [])

    def failures(self, group: Group) -> list[Trial]:
        return [trial for trial in self.of(group) if trial.is_whole(group) and not trial.passed(group)]

    def counted(self, group: Group) -> Trial | None:
        """The earliest trial that passed; failing that, the one that came closest, and of those the latest."""
        trials = self.of(group)
        for trial in trials:
            if trial.passed(group):
                return trial
        return max(reversed(self.failures(group)), key=lambda trial: trial.statuses.count("ok"), default=None)

    def is_finished(self, group: Group) -> bool:
        if any(trial.passed(group) for trial in self.of(group)):
            return True
        failures = self.failures(group)
        is_hopeless = any(record.get("hopeless") for trial in failures for record in trial.records.values())
        return is_hopeless or len(failures) > group.retries


def _sealed_records(data: bytes) -> Iterator[Record]:
    """Every second line is a result, which takes the place of the start before it."""
    yield from json.loads(b"[%s]" % b",".join(data.split(b"\n")[1::2]))


def _records(data: bytes) -> Iterator[Record]:
    """A torn or damaged line counts as never written, so its measurement is made again."""
    for line in data.split(b"\n")[:-1]:
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if isinstance(record, dict) and _is_sound(record):
            yield record


def _is_sound(record: Record) -> bool:
    if not _has_right_types(tuple(record), tuple(map(type, record.values()))):
        return False
    required = REQUIRED_FIELDS.get(record.get("status", ""))
    if required is None or not record.keys() >= required:
        return False
    if record["status"] == "retry":
        return True
    span = record.get("log", [0, 0])
    return (
        record["point"] in record["group"].rpartition(".")[0].split("+")
        and [type(offset) for offset in span] == [int, int]
        and 0 <= span[0] <= span[1]
        and 0 <= record["started"] + record.get("seconds", 0) < 1e11  # false for NaN too
    )


@functools.lru_cache(maxsize=256)
def _has_right_types(names: tuple[str, ...], types: tuple[type, ...]) -> bool:
    return all(issubclass(kind, FIELD_TYPES.get(name, object)) for name, kind in zip(names, types))
