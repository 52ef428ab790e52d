"""results.json: all that a run collected, in a form that loads back."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import MISSING, asdict, fields, replace
from functools import cache, lru_cache
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

from clusterbench.config.stored_reference import Reference
from clusterbench.errors import UsageError
from clusterbench.node.format.built_ins import USAGE
from clusterbench.run_results.model import (
    Attempt,
    LogicSummary,
    Measurement,
    Metric,
    Node,
    Profile,
    Reuse,
    RunResults,
    Value,
)
from clusterbench.run_results.secrets import without_secrets
from clusterbench.rundir.benchmark import Benchmark, Comparison, Stopping

FORMAT = 1

Record = dict[str, Any]

# The format's keys. Each is the name of the field that holds it, unless `RENAMED` has that.
RUN = (
    "name", "benchmarks", "nodes", "partial", "is_open", "faults", "slot_faults", "warnings", "logic", "plain_metrics",
    "node_hours", "has_printed_units", "references", "labels", "reused", "deployed", "provenance", "profiles",
)  # fmt: skip
KEYS: dict[type, tuple[str, ...]] = {
    Measurement: (
        "id", "benchmark", "parameters", "repeat", "task", "group", "status", "reason", "node", "slot", "values",
        "attempts", "counted", "log_tail", "image", "derived", "ranks", "cores", "purpose", "earlier_labels", "pair",
    ),
    Attempt: (
        "status", "reason", "node", "slot", "job", "started", "seconds", "exit_status", "log", "log_span", "cpus",
        "gpus", "artifacts", "node_list", "failed_node", "is_running", "is_set_aside", "service", "unmetered",
    ),
    Metric: ("name", "unit", "better", "min", "max", "gates", "unit_may_change", "min_effect"),
    Benchmark: (
        "name", "parameters", "comparison", "scaling", "scaling_kind", "derived", "stopping", "min_effect", "placement",
        "question", "settings", "tradeoff",
    ),
    Comparison: ("parameter", "baseline", "followers"),
    Stopping: ("precision", "most", "comparisons", "seconds"),
    Node: ("cpu", "cpu_count", "kernel", "gpu", "gpu_driver", "runtime"),
    LogicSummary: ("file", "kernels", "best"),
    Reference: (
        "metric", "value", "unit", "tolerance", "benchmark", "labels", "nodes", "source", "is_from_summary",
        "is_binding", "tolerance_unit",
    ),
    Reuse: ("measurements", "first", "last", "labels"),
    Profile: (
        "benchmark", "parameters", "launcher", "node", "functions", "samples", "cpu_seconds", "folder", "kept",
        "too_large", "problem", "log_tail",
    ),
}  # fmt: skip
RENAMED = {"gates": "is_primary"}
_GETTERS = {kind: attrgetter(*(RENAMED.get(key, key) for key in keys)) for kind, keys in KEYS.items()}


def write_json(path: Path, collected: RunResults, verdict: str, exit_status: int) -> None:
    """One measurement to a line, so that the whole is never in memory."""
    encode = json.JSONEncoder(default=_plain, check_circular=False).encode
    head = {"format": FORMAT, "verdict": verdict, "exit_status": exit_status}
    head |= {key: getattr(collected, key) for key in RUN}
    definitions: dict[Metric, int] = {}
    with path.open("w", encoding="utf-8") as file:
        file.write("{\n")
        file.writelines(f"{encode(key)}: {encode(value)},\n" for key, value in head.items())
        file.write('"measurements": [')
        for index, measurement in enumerate(collected.measurements):
            file.write((",\n" if index else "\n") + encode(_record(measurement, definitions)))
        file.write(f'\n],\n"metrics": {encode(list(definitions))}\n}}\n')


def read_json(path: Path) -> RunResults:
    remedy = "give the results.json that `clusterbench results` writes"
    try:
        with path.open("rb") as file:
            document = json.load(file)
        if document["format"] > FORMAT:
            raise UsageError(
                f"{path}: format {document['format']} is newer than this release reads; upgrade clusterbench"
            )
        renamed = [{RENAMED.get(key, key): value for key, value in each.items()} for each in document["metrics"]]
        metrics = list(map(_shared, _validator(list[Metric])(renamed)))
        flags = document.get("each_node", False), bool(document["logic"])
        document["benchmarks"] = [asdict(Benchmark.decode(each, *flags)) for each in document["benchmarks"]]
        run = _validator(RunResults)(document | {"measurements": []})
        (records,) = _column([document], "measurements", list)
        return without_secrets(replace(run, measurements=_measurements(records, metrics)))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; {remedy}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else " ".join(str(error).split("\n")[:3])[:200]
        raise UsageError(f"{path}: damaged, or not a clusterbench report ({cause}); {remedy}") from None


@cache
def _validator(kind: Any) -> Callable[[Any], Any]:
    """Building one takes as long as reading a thousand measurements."""
    from pydantic import TypeAdapter

    return TypeAdapter(kind).validator.validate_python


@lru_cache(maxsize=4096)
def _shared(metric: Metric) -> Metric:
    """One object in all reports, so that `history` need not compare their fields for every series."""
    return metric


def _plain(value: Any) -> dict[str, Any]:
    kind = type(value)
    record = dict(zip(KEYS[kind], _GETTERS[kind](value), strict=True)) if kind in KEYS else dict(value)
    if kind is Attempt:
        record.update(zip(USAGE, value.usage, strict=True))
    return record


def _record(measurement: Measurement, definitions: dict[Metric, int]) -> dict[str, Any]:
    record = _plain(measurement)
    record["values"] = [
        {
            "metric": metric.name,
            "value": value,
            "unit": metric.unit,
            "row": dict(row),
            "definition": definitions.setdefault(metric, len(definitions)),
            **({"rounding": rounding} if rounding else {}),
        }
        for metric, value, row, rounding in measurement.values
    ]
    if measurement.counted in measurement.attempts:
        record["counted"] = measurement.attempts.index(measurement.counted)
    return record


def _measurements(records: list[Record], metrics: list[Metric]) -> list[Measurement]:
    """Field by field, since checking a whole column takes one call."""
    values, attempts = ([each for record in records for each in record[key]] for key in ("values", "attempts"))
    numbers = _column(values, "value", float)
    if not all(map(math.isfinite, numbers)):
        raise ValueError("a value is not finite")
    all_values = map(
        Value,
        [metrics[each["definition"]] for each in values],
        numbers,
        [tuple(row.items()) if row else () for row in _column(values, "row", dict[str, str])],
        _column(values, "rounding", float, 0),
    )
    usage = zip(*(_column(attempts, name, int | float | None, None) for name in USAGE), strict=True)
    all_attempts = _instances(Attempt, attempts, usage=usage)
    tries = [list(islice(all_attempts, len(record["attempts"]))) for record in records]
    return list(
        _instances(
            Measurement,
            records,
            values=[list(islice(all_values, len(record["values"]))) for record in records],
            attempts=tries,
            counted=map(_counted, records, tries),
        )
    )


def _counted(record: Record, attempts: list[Attempt]) -> Attempt | None:
    if isinstance(counted := record["counted"], int):
        return attempts[counted]
    return None if counted is None else next(_instances(Attempt, [counted]))


def _instances(kind: Any, records: list[Record], **given: Iterable[Any]) -> Iterator[Any]:
    """Of a dataclass. `given` has the columns that are not to be taken from the records."""
    columns = (
        given[each.name] if each.name in given else _column(records, each.name, each.type, each.default)
        for each in fields(kind)
    )
    return map(kind, *columns)


def _column(records: list[Record], key: str, kind: Any, default: Any = MISSING) -> list[Any]:
    cells = [each[key] for each in records] if default is MISSING else [each.get(key, default) for each in records]
    try:
        return cast(list[Any], _validator(list[kind])(cells))
    except ValueError as error:
        raise ValueError(f"{key}: {str(error).splitlines()[2].strip()}") from None
