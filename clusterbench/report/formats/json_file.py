"""results.json: all that a run collected, in a form that loads back."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ujson

from clusterbench.errors import UsageError
from clusterbench.findings.run import Findings
from clusterbench.questions.bisect.headline import outcome
from clusterbench.run_results.model import Attempt, Measurement, Metric, RunResults
from clusterbench.run_results.secrets import without_secrets
from clusterbench.stats.changes import Change
from clusterbench.stats.series import Series

if TYPE_CHECKING:
    from clusterbench.findings.two_runs import RunComparison

FORMAT = 1

_ATTEMPT = [field.name for field in fields(Attempt)]
_MEASUREMENT = [field.name for field in fields(Measurement)]
_of_attempt, _of_measurement = attrgetter(*_ATTEMPT), attrgetter(*_MEASUREMENT)


def write_json(path: Path, findings: Findings) -> None:
    """One measurement to a line, so that the whole is never in memory."""
    collected = findings.collected
    encode = json.JSONEncoder(default=_plain).encode
    head = {"format": FORMAT, "verdict": findings.verdict, "exit_status": findings.exit_status}
    head["errors"] = []  # always empty, but part of the format
    head |= {field.name: getattr(collected, field.name) for field in fields(RunResults) if field.name != "measurements"}
    definitions: dict[Metric, int] = {}
    with path.open("w", encoding="utf-8") as file:
        file.write("{\n")
        file.writelines(f"{encode(key)}: {encode(value)},\n" for key, value in head.items())
        file.write('"measurements": [')
        for index, measurement in enumerate(collected.measurements):
            record = _record(measurement, definitions)
            line = ujson.dumps(record, default=_plain, separators=(", ", ": "), escape_forward_slashes=False)
            file.write((",\n" if index else "\n") + line)
        file.write(f'\n],\n"metrics": {encode(list(definitions))}\n}}\n')


def write_contrast_json(path: Path, contrast: "RunComparison") -> None:
    """What comparison.csv has no row for."""

    def named(series: Series) -> dict[str, Any]:
        metric = series.metric
        return {
            "benchmark": series.benchmark,
            "parameters": dict(series.labels),
            "metric": metric.name,
            "unit": metric.unit,
        }

    document = {
        "format": FORMAT,
        "verdict": contrast.verdict,
        "exit_status": contrast.exit_status,
        "warnings": contrast.warnings,
        "differences": [difference._asdict() for difference in contrast.differences],
        "only_base": [named(series) for series in contrast.only_base],
        "only_new": [named(series) for series in contrast.only_new],
    }
    path.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def write_bisection_json(path: Path, findings: Findings) -> None:
    result = findings.bisection
    assert result
    commits = result.bisection.commits

    def tested(change: Change | None) -> dict[str, Any] | None:
        if not change:
            return None
        sizes = {name: getattr(change, name) for name in ("change", "low", "high", "verdict")}
        return {
            "metric": change.series.metric.name,
            "row": dict(change.series.row),
            **sizes,
            "pairs": len(change.match.new),
        }

    document = {
        "commit": None if result.culprit is None else commits[result.culprit],
        "outcome": outcome(result),
        "verdict": findings.verdict,
        "good": commits[0],
        "bad": commits[-1],
        "range": [commits[each] for each in result.suspects] if result.is_confirmed else [],
        "skipped": [commits[each] for each in result.broken],
        "ends": tested(result.ends),
        "confirmation": tested(result.confirmation),
        "votes": [{"commit": commits[commit], "change": change} for commit, change in result.votes],
    }
    path.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def read_json(path: Path) -> RunResults:
    remedy = "give the results.json that `clusterbench results` writes"
    try:
        with path.open("rb") as file:
            document = json.load(file)
        if document["format"] > FORMAT:
            raise UsageError(
                f"{path}: format {document['format']} is newer than this release reads; upgrade clusterbench"
            )
        metrics = _validator(list[Metric])(document["metrics"])
        for record in document["measurements"]:
            _restore(record, metrics)
        return without_secrets(_validator(RunResults)(document))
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


def _plain(value: Any) -> Any:
    return asdict(value) if hasattr(value, "__dataclass_fields__") else dict(value)


def _attempt(attempt: Attempt) -> dict[str, Any]:
    return dict(zip(_ATTEMPT, _of_attempt(attempt), strict=True))


def _record(measurement: Measurement, definitions: dict[Metric, int]) -> dict[str, Any]:
    record = dict(zip(_MEASUREMENT, _of_measurement(measurement), strict=True))
    record["values"] = [
        {
            "metric": metric.name,
            "value": value,
            "unit": metric.unit,
            "row": dict(row),
            "definition": definitions.setdefault(metric, len(definitions)),
        }
        for metric, value, row in measurement.values
    ]
    record["attempts"] = [_attempt(attempt) for attempt in measurement.attempts]
    if measurement.counted in measurement.attempts:
        record["counted"] = measurement.attempts.index(measurement.counted)
    return record


def _restore(record: dict[str, Any], metrics: list[Metric]) -> None:
    record["values"] = [
        (metrics[value["definition"]], _finite(value["value"]), tuple(value["row"].items()))
        for value in record["values"]
    ]
    record["attempts"] = list(map(_validator(Attempt), record["attempts"]))
    if isinstance(record["counted"], int):
        record["counted"] = record["attempts"][record["counted"]]


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"a value is {value}")
    return value
