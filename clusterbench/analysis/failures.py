"""Failures grouped by cause, those that passed on retry included, and the nodes that they point at."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from clusterbench.run_results.model import Measurement, RunResults

STATUS_WORDS = {"failed": "failed", "timeout": "timed out", "no_metric": "without a metric", "missing": "missing"}


class Failure(NamedTuple):
    status: str
    reason: str
    measurements: list[Measurement]
    nodes: set[str]

    @property
    def example(self) -> Measurement:
        return next((each for each in self.measurements if each.log_tail), self.measurements[0])


def failures(lost: Iterable[Measurement]) -> list[Failure]:
    return _by_cause((each.status, each.reason, each, node) for each in lost for node in _blamed(each))


def _blamed(measurement: Measurement) -> list[str]:
    alike = [each for each in measurement.attempts if each is measurement.counted or each.reason == measurement.reason]
    return [measurement.node, *(node for attempt in alike for node in attempt.suspects)]


def shortfall(lost: Iterable[Measurement]) -> str:
    """As in `2 failed, 1 missing`."""
    tally: Counter[str] = Counter(each.status for each in lost)
    return ", ".join(f"{tally[status]:,} {words}" for status, words in STATUS_WORDS.items() if tally[status])


def retried(collected: RunResults) -> list[Failure]:
    """The attempts that failed or were cut short before their measurement passed."""
    return _by_cause(
        (attempt.status, attempt.reason, each, node)
        for each in collected.measurements
        if each.status in ("ok", "no_metric") and len(each.attempts) > 1
        for attempt in each.attempts
        if attempt.status not in ("ok", "no_metric")
        for node in attempt.suspects
    )


def broken_nodes(collected: RunResults, passed_on_retry: list[Failure]) -> set[str]:
    """Those with a fault, and those where nothing passed although the same work passed elsewhere.

    A failure from before `--retry-failed` accuses no node: the user may have mended its cause, such as a timeout.
    """
    accused = {
        node
        for failure in passed_on_retry
        for each in failure.measurements
        for attempt in each.attempts
        if attempt.status not in ("ok", "no_metric", "interrupted") and not attempt.is_set_aside
        for node in attempt.suspects
    }
    if accused:
        accused -= {
            node
            for each in collected.measurements
            for attempt in each.attempts
            if attempt.status in ("ok", "no_metric")
            for node in attempt.nodes
        }
    return accused | set(collected.faults)


def _by_cause(cases: Iterable[tuple[str, str, Measurement, str]]) -> list[Failure]:
    groups: dict[tuple[str, str, str], Failure] = {}
    for status, reason, measurement, node in cases:
        # One exit status can have many causes; the log's last line tells them apart.
        last_line = re.sub(r"\d+", "0", measurement.log_tail.rstrip().rpartition("\n")[2])
        group = groups.setdefault((status, reason, last_line), Failure(status, reason, [], set()))
        if not group.measurements or group.measurements[-1] is not measurement:
            group.measurements.append(measurement)
        if node:
            group.nodes.add(node)
    return sorted(groups.values(), key=lambda group: (group.status == "missing", -len(group.measurements)))
