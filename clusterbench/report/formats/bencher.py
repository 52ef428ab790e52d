"""The Bencher Metric Format, version 0: each point is a benchmark there, and each metric a measure."""

import json
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256

from clusterbench.report.formats.series_names import metric_name, point_name
from clusterbench.stats.summaries import Summary

BENCHMARK_BYTES, MEASURE_BYTES = 1024, 64  # the longest names that Bencher takes


def bencher_json(summaries: Sequence[Summary]) -> str:
    benchmarks: dict[str, dict[str, object]] = defaultdict(dict)
    for series, median, low, high, *_ in summaries:
        bounds = {"lower_value": low, "upper_value": high} if len(series.values) > 1 else {}
        measures = benchmarks[_within(point_name(series), BENCHMARK_BYTES)]
        measures[_within(metric_name(series.metric), MEASURE_BYTES)] = {"value": median, **bounds}
    return json.dumps(benchmarks, indent=2, ensure_ascii=False) + "\n"


def _within(name: str, limit: int) -> str:
    """A longer one is cut, and ends in a hash of the whole."""
    if len(whole := name.encode()) <= limit:
        return name
    end = f"...{sha256(whole).hexdigest()[:12]}"
    return whole[: limit - len(end)].decode(errors="ignore") + end
