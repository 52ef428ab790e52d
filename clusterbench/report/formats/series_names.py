"""Names by which another tool follows a series from run to run. No two series of a run get the same."""

import json
import re

from clusterbench.run_results.model import Labels, Metric
from clusterbench.stats.series import Series
from clusterbench.wording import labelled

PLAIN = re.compile(r"[\w./:+,%-]+", re.ASCII)


def lasting_labels(series: Series) -> Labels:
    """Whatever the config's order. A search's winner may change, and so is no part of the name."""
    return tuple(sorted(series.point_identity + series.row))


def point_name(series: Series) -> str:
    labels = labelled((_quoted(name), _quoted(value)) for name, value in lasting_labels(series))
    return f"{_quoted(series.benchmark)} ({labels})" if labels else _quoted(series.benchmark)


def metric_name(metric: Metric) -> str:
    """With its unit, so that values in another one start a new series."""
    return f"{_quoted(metric.name)} ({_quoted(metric.unit)})" if metric.unit else _quoted(metric.name)


def writable(text: str) -> str:
    """Bytes that were no UTF-8 in a program's output are spelled out."""
    return text.encode(errors="backslashreplace").decode()


def _quoted(text: str) -> str:
    return text if PLAIN.fullmatch(text) else writable(json.dumps(text, ensure_ascii=False))
