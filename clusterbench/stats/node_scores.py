"""How fast each slot of each node is at each benchmark, beside like hardware."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist, median, median_high
from typing import NamedTuple

from clusterbench.run_results.model import Node
from clusterbench.stats.series import Series, can_fail_run

FLOOR = 0.05  # A node is never called slow by less than this.
ROBUST_LIMIT = 3.5  # in standard deviations, estimated from the median absolute deviation
MAD_TO_DEVIATION = 1.4826
NODES_NEEDED = 5  # to estimate that deviation
FALSE_ALARMS = 0.002  # the share of healthy fleets in which chance may pass the robust limit

Place = tuple[str, int | None]  # node and slot


class Score(NamedTuple):
    node: str
    slot: int | None
    benchmark: str
    metric: str
    speed: float  # beside like nodes: -0.1 is 10% slower
    deviations: float | None  # the robust score; None with too few nodes, or with no spread among them
    peers: int  # like nodes, itself included
    slow: bool


class PeerGroup(NamedTuple):
    """Places that did identical work on like hardware."""

    benchmark: str
    metric: str
    hardware: str
    slot: int | None


def hardware(node: Node | None) -> str:
    """Nodes are alike when this is equal. A kernel or driver that differs is a cause of slowness, not an excuse."""
    if node is None:
        return "unknown"
    cpus = f"{node.cpu_count} CPUs" if node.cpu_count else ""
    return ", ".join(filter(None, [node.cpu, cpus, node.gpu])) or "unknown"


def score_nodes(all_series: Sequence[Series], nodes: Mapping[str, Node]) -> list[Score]:
    kinds = defaultdict(lambda: hardware(None), {name: hardware(node) for name, node in nodes.items()})
    groups: dict[PeerGroup, dict[Place, list[float]]] = defaultdict(lambda: defaultdict(list))
    for series in all_series:
        if can_fail_run(series.metric):
            for group, place, lead in _leads(series, kinds):
                groups[group][place].append(lead)
    limit = robust_limit(sum(map(len, groups.values())))
    return [score for group, leads in groups.items() for score in _score(group, leads, limit)]


def robust_limit(scores: int, false_alarms: float = FALSE_ALARMS) -> float:
    """Among thousands of scores, chance alone passes 3.5 deviations; so the limit grows with their number."""
    return max(ROBUST_LIMIT, -NormalDist().inv_cdf(false_alarms / max(scores, 1)))


def _leads(series: Series, kinds: Mapping[str, str]) -> Iterator[tuple[PeerGroup, Place, float]]:
    """Each place's lead over its peers at one point, as a logarithm."""
    sign = 1 if series.metric.better == "higher" else -1
    by_kind: dict[str, dict[Place, list[float]]] = defaultdict(lambda: defaultdict(list))
    for source, value in series.samples():
        by_kind[kinds[source.node]][source.node, source.slot].append(sign * value)
    for kind, places in by_kind.items():
        # Slots may differ by design, so each is compared with the same slot of other nodes, if there are any.
        alone = len({node for node, _ in places}) == 1
        by_slot: dict[int | None, dict[Place, float]] = defaultdict(dict)
        for place, values in places.items():
            by_slot[None if alone else place[1]][place] = median(values)
        for slot, medians in by_slot.items():
            if len(medians) > 1:
                # The mean of the middle two would halve the lag of one slow node of two.
                usual = (median if len(medians) >= NODES_NEEDED else median_high)(medians.values())
                group = PeerGroup(series.benchmark, series.metric.name, kind, slot)
                yield from ((group, place, lead_over(value, usual)) for place, value in medians.items())


def lead_over(value: float, usual: float) -> float:
    """The logarithm of how far `value` is ahead of `usual`. Both are signed so that more is better."""
    if min(value, usual) > 0:
        return math.log(value) - math.log(usual)
    if max(value, usual) < 0:
        return math.log(-usual) - math.log(-value)
    # With a zero there is no ratio, yet a rate of nothing must count as slow.
    return 0.0 if value == usual else math.log(2 if value > usual else 1e-6)


def _score(group: PeerGroup, leads: Mapping[Place, list[float]], limit: float) -> Iterator[Score]:
    typical = {place: median(values) for place, values in leads.items()}
    peers = len({node for node, _ in typical})
    centre = median(typical.values())
    deviation = MAD_TO_DEVIATION * median(abs(lead - centre) for lead in typical.values())
    for (node, slot), lead in typical.items():
        speed = round(math.expm1(min(lead, 700)), 10)
        deviations = (lead - centre) / deviation if peers >= NODES_NEEDED and deviation > 0 else None
        slow = speed < -FLOOR and (deviations is None or deviations < -limit)
        yield Score(node, slot, group.benchmark, group.metric, speed, deviations, peers, slow)
