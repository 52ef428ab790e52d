"""All that a config promises becomes a check. The exit status, JUnit and the headline's colour follow from these."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from clusterbench.analysis.failures import STATUS_WORDS
from clusterbench.run_results.model import Measurement, label
from clusterbench.stats.series import Series, by_point
from clusterbench.stats.summaries import MissedLimit
from clusterbench.wording import hostlist

CheckOutcome = Literal["passed", "bad", "unknown"]


class Check(NamedTuple):
    """One without evidence is `unknown`, never passed."""

    kind: str  # what was promised, or what became of it
    outcome: CheckOutcome
    why: str = ""  # for one that has passed, the doubt that remains
    benchmark: str = ""  # empty for the whole run
    parameters: Mapping[str, str] = {}  # it concerns each point that has these values
    log: str = ""

    @classmethod
    def of(cls, series: Series, kind: str, outcome: CheckOutcome, why: str) -> "Check":
        """`why` follows the name of the metric."""
        told = why and f"{label(series.metric.name, series.row)}{why}"
        return cls(kind, outcome, told, series.benchmark, series.parameters)


def exit_status(checks: Iterable[Check], bad_beats_unknown: bool = False) -> int:
    outcomes = {check.outcome for check in checks}
    if "bad" in outcomes and (bad_beats_unknown or "unknown" not in outcomes):
        return 3
    return 1 if "unknown" in outcomes else 0


def measurement_checks(measurements: Iterable[Measurement]) -> Iterator[Check]:
    """One for each point and way in which its measurements were lost."""
    for point in by_point(measurements).values():
        causes = defaultdict(list)
        for each in point:
            if each.status in STATUS_WORDS:
                causes[each.status, each.reason].append(each)
        for (status, reason), own in causes.items():
            where = f" on {nodes}" if (nodes := hostlist(each.node for each in own if each.node)) else ""
            why = f"{len(own):,} of {len(point):,} {STATUS_WORDS[status]}{where}{f': {reason}' if reason else ''}"
            yield Check(status, "unknown", why, own[0].benchmark, own[0].parameters, own[0].log_tail)


def limit_check(limit: MissedLimit) -> Check:
    nodes = hostlist(node for source, _ in limit.misses for node in source.nodes)
    return Check.of(limit.series, "missed limit", "bad", f" on {nodes}: {limit.text}")
