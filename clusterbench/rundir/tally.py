"""How far one task has come, by its records."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from clusterbench.node.format.plan import Group
from clusterbench.node.format.records import Record, TaskRecords
from clusterbench.node.format.seal import is_sealed
from clusterbench.rundir.index import measurements_in


@dataclass
class TaskProgress:
    progress: int = 0
    ok: int = 0
    failures: list[Record] = field(default_factory=list)
    left: int = 0
    latest_round: int = 0  # of any attempt
    is_sealed: bool = False  # so all has passed at the first try
    awaits_retry: bool = False
    in_progress: list[tuple[int, Record]] = field(default_factory=list)  # each with its round
    finishes: list[tuple[int, float, float, int]] = field(default_factory=list)  # round, start, end, measurements
    last_records: list[tuple[int, Record]] = field(default_factory=list)  # of each attempt, with its round


def tally_of(groups: list[Group], version: str, files: Mapping[str, bytes]) -> TaskProgress:
    """`files` maps the names of the task's record files to their content."""
    latest_round = max(int(re.sub(r"\D.*", "", name) or 0) for name in files)
    if not is_sealed(version, files):
        return _tally(groups, TaskRecords(files), latest_round)
    (data,) = files.values()
    first, last = json.loads(data[: data.index(b"\n")]), json.loads(data[data.rindex(b"\n", 0, -1) :])
    count = measurements_in(groups)
    finish = latest_round, first["started"], last["started"] + last["seconds"], count
    tally = TaskProgress(len(groups), count, latest_round=latest_round, is_sealed=True, finishes=[finish])
    tally.last_records = [(latest_round, last)]
    return tally


def _tally(groups: list[Group], history: TaskRecords, latest_round: int) -> TaskProgress:
    tally, spans = TaskProgress(history.progress, latest_round=latest_round), defaultdict(list)
    for group in groups:
        if history.is_finished(group) and (trial := history.counted(group)):
            for record in trial.records.values():
                if record["status"] == "ok":
                    tally.ok += 1
                else:
                    tally.failures.append(record)
                spans[trial.round].append((record["started"], record["started"] + record.get("seconds", 0)))
        else:
            tally.left += len(group.points)
            tally.awaits_retry = tally.awaits_retry or bool(history.failures(group))
            latest = [(trial.round, record) for trial in history.of(group)[-1:] for record in trial.records.values()]
            tally.in_progress += [entry for entry in latest if entry[1]["status"] == "started"]
    trials = [trial for part in (history.set_aside, history.trials) for own in part.values() for trial in own]
    records = sorted(
        ((each, record) for each in trials for record in each.records.values()), key=lambda it: it[1]["started"]
    )
    tally.last_records = list({trial.attempt: (trial.round, record) for trial, record in records}.values())
    tally.finishes = [(number, min(own)[0], max(end for _, end in own), len(own)) for number, own in spans.items()]
    return tally
