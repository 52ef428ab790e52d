"""OpenMetrics text, which Prometheus reads too. A metric's name is a label's value, and so may be any text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from clusterbench.report.formats.series_names import lasting_labels, writable
from clusterbench.stats.summaries import Summary

LABEL_NAME = re.compile(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*")
RESERVED = ("benchmark", "metric", "unit", "better", "job", "instance", "le", "quantile")  # ours, then Prometheus's
ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def openmetrics_text(summaries: Sequence[Summary], run: str, labels: Mapping[str, str], is_complete: bool) -> str:
    """There are no timestamps, since the textfile collector and the Pushgateway refuse them."""
    names = _label_names(name for each in summaries for name, _ in lasting_labels(each.series))
    rows = [(_series_labels(each, names), each) for each in summaries]
    bounded = [(own, each) for own, each in rows if len(each.series.values) > 1]
    of_run = _label_names(labels, taken=["run"])
    lines = [
        *_gauge("median", "The median of a metric at one point.", ((own, each.median) for own, each in rows)),
        *_gauge("low", "The low end of its 95% interval or range.", ((own, each.low) for own, each in bounded)),
        *_gauge("high", "The high end of its 95% interval or range.", ((own, each.high) for own, each in bounded)),
        *_gauge("samples", "The values behind the median.", ((own, len(each.series.values)) for own, each in rows)),
        *_gauge("complete", "1 if nothing has failed or is missing.", [({"run": run}, int(is_complete))]),
        *_gauge(
            "labels", "The labels of the run.", [({"run": run} | {of_run[each]: labels[each] for each in labels}, 1)]
        ),
    ]
    return writable("\n".join([*lines, "# EOF\n"]))


def _series_labels(summary: Summary, names: Mapping[str, str]) -> dict[str, str]:
    series, metric = summary.series, summary.series.metric
    ours = {"benchmark": series.benchmark, "metric": metric.name, "unit": metric.unit, "better": metric.better or ""}
    return ours | {names[name]: value for name, value in lasting_labels(series)}


def _label_names(names: Iterable[str], taken: Sequence[str] = ()) -> dict[str, str]:
    """A valid and distinct one for each. Those that are valid already choose first."""
    used, chosen = {*RESERVED, *taken}, {}
    for name in sorted(set(names), key=lambda name: (name in used or not LABEL_NAME.fullmatch(name), name)):
        own = re.sub(r"\W", "_", name, flags=re.ASCII)
        own = own if LABEL_NAME.fullmatch(own) else f"label_{own}"
        while own in used:
            own += "_"
        used.add(own)
        chosen[name] = own
    return chosen


def _gauge(name: str, meaning: str, samples: Iterable[tuple[Mapping[str, str], float | None]]) -> Iterator[str]:
    yield f"# TYPE clusterbench_{name} gauge"
    yield f"# HELP clusterbench_{name} {meaning}"
    for labels, value in samples:
        inside = ",".join(f'{label}="{text.translate(ESCAPES)}"' for label, text in labels.items())
        yield f"clusterbench_{name}{{{inside}}} {value}"
