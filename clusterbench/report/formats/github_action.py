"""The JSON of github-action-benchmark's two custom tools. Each takes all of a file's values to have one direction."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from clusterbench.errors import UsageError
from clusterbench.report.formats.series_names import metric_name, point_name, writable
from clusterbench.run_results.model import Metric
from clusterbench.stats.summaries import Summary
from clusterbench.wording import labelled, number, some

TOOLS = {"lower": "customSmallerIsBetter", "higher": "customBiggerIsBetter"}
# The action puts a name into a code span in a Markdown table, and a unit beside one. It escapes neither.
ENDS_A_SPAN, MARKUP = re.compile(r"[`|]"), re.compile(r"[^\w /%.+^-]|(?<=:)/|(?<=www)\.|(?<![^\W_])_")


class OneDirection(NamedTuple):
    summaries: list[Summary]
    notes: list[str]


def of_one_direction(summaries: Sequence[Summary], metrics: Sequence[Metric], better: str | None) -> OneDirection:
    """`metrics` are all that have a value in the run, exported or not. Only the primary ones go in."""
    names = {
        each: sorted({own.name for own in metrics if own.is_primary and own.better == each}) for each in (*TOOLS, None)
    }
    present = [each for each in TOOLS if names[each]]
    if not better and len(present) > 1:
        raise UsageError(
            f"lower is better in {some(names['lower'])}, and higher in {some(names['higher'])}, but a file for the "
            "action has one direction; export twice, with --better lower and --better higher"
        )
    if not (better := better or next(iter(present), None)):
        notes = ["No metric has a direction, so choose the action's `tool` yourself."]
    else:
        notes = [f"Give the action `tool: {TOOLS[better]}`."]
        notes += [f"Left out for lack of `better`: {some(names[None])}."] if names[None] else []
    own = [each for each in summaries if each.series.metric.is_primary and each.series.metric.better == better]
    return OneDirection(own, notes)


def action_json(summaries: Sequence[Summary]) -> str:
    return json.dumps(list(map(_entry, summaries)), indent=2, ensure_ascii=False) + "\n"


def _entry(summary: Summary) -> dict[str, object]:
    series, samples = summary.series, len(summary.series.values)
    name = _spelled_out(ENDS_A_SPAN, f"{point_name(series)}: {metric_name(series.metric)}")
    entry: dict[str, object] = {"name": name, "value": summary.median, "unit": _spelled_out(MARKUP, series.metric.unit)}
    extra = [f"median of {samples:,} samples" if samples > 1 else "one sample"]
    if samples > 1:
        entry["range"] = f"{number(summary.low)} to {number(summary.high)}"
        extra.append(summary.kind)
    if series.searched:
        extra.append(f"winner: {labelled((each, series.parameters[each]) for each in series.searched)}")
    return entry | {"extra": writable("\n".join(extra))}


def _spelled_out(unsafe: re.Pattern[str], text: str) -> str:
    return unsafe.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
