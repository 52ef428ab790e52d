"""Batches: what the command adds to a steered plan as results arrive. Each is one file, written once."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from .plan import Task

BATCHES = "Batches"


@dataclass(frozen=True)
class Batch:
    first_batch: int  # that of the plan to which it belongs
    open_pools: list[str] = field(default_factory=list)  # those that may get more; none once steering is done
    tasks: list[Task] = field(default_factory=list)
    contents: dict[str, dict[str, Any]] = field(default_factory=dict)  # by task: what its file would hold
    index: dict[str, Any] = field(default_factory=dict)  # what only the command reads

    @classmethod
    def decode(cls, data: bytes) -> Batch:
        stored = json.loads(data)
        stored["tasks"] = [Task(*task) for task in stored["tasks"]]
        return cls(**{each.name: stored[each.name] for each in fields(cls)})


def batch_file(number: int) -> str:
    return f"{BATCHES}/{number:06d}.json"


def batch_numbers(names: Iterable[str]) -> list[int]:
    """From a listing of the folder, in order."""
    return sorted(int(name[: -len(".json")]) for name in names if re.fullmatch(r"\d+\.json", name))
