"""When and on what a run was measured, and with which settings."""

from collections import defaultdict
from collections.abc import Iterator

from clusterbench.analysis.provenance import flatten
from clusterbench.report.figures.timeline import timeline
from clusterbench.report.outline import Capacity, Column, Section, Table
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import table
from clusterbench.run_results.hardware import NODE_FACTS
from clusterbench.run_results.model import RunResults
from clusterbench.run_results.secrets import FINGERPRINTS
from clusterbench.wording import clipped, hostlist, printable

MOST_SETTINGS = 200


def timeline_sections(collected: RunResults, capacity: Capacity) -> Iterator[Section]:
    if any(attempt.started for each in collected.measurements for attempt in each.attempts):
        yield illustrated(Section("Timeline"), timeline(collected), capacity)


def sections(collected: RunResults, whose: str = "") -> Iterator[Section]:
    if collected.nodes:
        yield Section(f"Hardware{whose}", table=_hardware_table(collected))
    if collected.provenance:
        yield Section(f"Provenance{whose}", table=_provenance_table(collected))


def _provenance_table(collected: RunResults) -> Table:
    """Commands keep their lines, so that they can be read and copied."""
    settings = list(flatten({**collected.provenance, FINGERPRINTS: None}))
    rows = [
        [printable(name, 200), "\n".join(map(printable, clipped(value, 3000).expandtabs().splitlines()))]
        for name, value in settings[:MOST_SETTINGS]
    ]
    left_out = f"{len(rows)} of {len(settings):,} settings shown; results.json has all."
    return Table([Column("setting"), Column("value", "code")], rows, left_out if len(settings) > len(rows) else "")


def _hardware_table(collected: RunResults) -> Table:
    alike = defaultdict(list)
    for name, node in collected.nodes.items():
        alike[tuple(str(getattr(node, field) or "") for field in NODE_FACTS)].append(name)
    rows = [[hostlist(names), *facts] for facts, names in list(alike.items())[:MOST_SETTINGS]]
    return table([Column(title) for title in ("nodes", *NODE_FACTS.values())], rows, len(alike), "results.json")
