"""What many sections share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from clusterbench.analysis.checks import Check
from clusterbench.report.charts import Chart
from clusterbench.report.outline import Capacity, Section, Tone
from clusterbench.run_results.model import RunResults
from clusterbench.wording import counted, duration, node_hours, printable

MOST_CHARTS = 12  # in a section
MOST_WARNINGS = 20
MOST_COMMITS = 6


def illustrated(section: Section, charts: Iterable[Chart], capacity: Capacity) -> Section:
    """`charts` should be lazy: it is read only as far as the medium has room."""
    if not capacity.full:
        return section
    shown: list[Chart] = []
    notes = list(section.notes)
    try:
        for chart in charts:
            if len(shown) == MOST_CHARTS:
                notes.append(f"Only the first {MOST_CHARTS} charts are drawn, to keep the page short.")
                break
            shown.append(chart)
    except (ArithmeticError, ValueError) as error:  # such as values near the largest float
        notes.append(f"A chart could not be made ({error}); its numbers are in the table.")
    return replace(section, charts=shown, notes=notes)


def tone(checks: Sequence[Check], is_unsure: bool) -> Tone:
    if any(check.outcome != "passed" for check in checks):
        return "bad"
    return "unclear" if is_unsure or any(check.why for check in checks) else "good"


def first_lines(lines: Sequence[str], most: int, noun: str) -> list[str]:
    rest = [f"and {counted(len(lines) - most, f'more {noun}')}"] if len(lines) > most else []
    return [*(printable(line, 2000) for line in lines[:most]), *rest]


def warning_lines(warnings: Sequence[str]) -> list[str]:
    return first_lines(warnings, MOST_WARNINGS, "warning")


def commits(collected: RunResults) -> list[tuple[str, str]]:
    """What each git source stands for, unless its `rev` spells that out. Of many, only the provenance tells."""
    named = [
        (printable(name, 200), printable(found[1] + found[2], 300))
        for name, version in collected.provenance.get("sources", {}).items()
        if (found := re.match(r"([0-9a-f]{12})[0-9a-f]{28,}(.*)", version)) and found[1] not in name
    ]
    return named if len(named) <= MOST_COMMITS else []


def facts(collected: RunResults) -> Iterator[tuple[str, str]]:
    yield from ((printable(name, 60), printable(value, 100)) for name, value in collected.labels.items())
    yield f"{collected.noun}s", f"{len(collected.measurements):,}"
    if extent := collected.extent:
        yield "nodes", f"{len(extent.nodes):,}"
        yield "started", f"{datetime.fromtimestamp(extent.start, UTC):%Y-%m-%d %H:%M} UTC"
        yield "first to last", duration(extent.end - extent.start)
    if collected.node_hours:
        yield "node-hours", node_hours(collected.node_hours)
