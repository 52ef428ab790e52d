"""The settings of the input benchmarks. In hyperparameters.json every one is a string."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from math import ceil
from typing import Any

from clusterbench.datasets.formats import format_named
from clusterbench.errors import UsageError, suggestion

DEFAULT_PREFETCH_RECORDS = 1000
DEFAULT_PREFETCH_BYTES = 256 << 20
_CHOICES = {"device": ("gpu", "cpu"), "allocator": ("reuse", "tensorflow")}


def _spare_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cpus - 2)


@dataclass(frozen=True)
class Hyperparameters:
    dimension: int
    records_per_epoch: int
    batch_size: int
    bytes_per_epoch: int | None = None
    record_format: str = "RecordIO"
    channel: str = "elizabeth"
    epochs: int = 1
    prefetch_size: int | None = None
    prefetch_bytes: int | None = None
    parallel_transform_calls: int = field(default_factory=_spare_cpus)
    parallel_gpu_loads: int = 1
    device: str = "gpu"
    allocator: str = "reuse"
    reader: str = "clusterbench.datasets.reader:pipe_dataset"
    reader_options: dict[str, Any] = field(default_factory=dict)

    @property
    def prefetch_batches(self) -> int:
        """The lesser limit holds. There is one in bytes because a count of records says little about memory."""
        records, limit = self.prefetch_size, self.prefetch_bytes
        if records is None and limit is None:
            records, limit = DEFAULT_PREFETCH_RECORDS, DEFAULT_PREFETCH_BYTES
        limits = (records, None if limit is None else limit / (8 * self.dimension))
        return ceil(min(limit for limit in limits if limit is not None) / self.batch_size)


def parse(texts: Mapping[str, Any], default_batch_size: int) -> Hyperparameters:
    """An unknown name is refused, or a sweep over a misspelt one would measure the same thing at every point."""
    kinds = {known.name: known.type for known in fields(Hyperparameters) if known.name != "reader_options"}
    values: dict[str, Any] = {"batch_size": default_batch_size, "reader_options": {}}
    for name, text in ((name, str(text)) for name, text in texts.items() if not name.startswith("sagemaker_")):
        if name.startswith("reader_"):
            values["reader_options"][name.removeprefix("reader_")] = _json_or_text(text)
        elif name not in kinds:
            raise UsageError(f"hyperparameters: unknown name '{name}'; {suggestion(name, kinds)}")
        elif kinds[name] is not str:
            values[name] = _whole_number(name, text, least=0 if name.startswith("prefetch_") else 1)
        elif text in _CHOICES.get(name, [text]):
            values[name] = text
        else:
            raise UsageError(f"hyperparameters: {name} cannot be '{text}'; choose from {', '.join(_CHOICES[name])}")
    for name in ("dimension", "records_per_epoch"):
        if name not in values:
            raise UsageError(f"hyperparameters: {name} is missing; give it, so that what is read can be checked")
    values["record_format"] = format_named(values.get("record_format", "RecordIO")).title
    return Hyperparameters(**values)


def _whole_number(name: str, text: str, least: int) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < least:
        raise UsageError(f"hyperparameters: {name} cannot be '{text}'; give a whole number from {least} up")
    return int(text)


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
