"""How fast each slot of each node is at each benchmark, beside like hardware. Pairs of nodes share the method."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from statistics import NormalDist, median, median_high
from typing import NamedTuple, TypeVar

from clusterbench.run_results.model import Measurement, Node
from clusterbench.stats.series import Series, can_fail_run

FLOOR = 0.05  # A node is never called slow by less than this.
ROBUST_LIMIT = 3.5  # in standard deviations, estimated from the median absolute deviation
MAD_TO_DEVIATION = 1.4826
NODES_NEEDED = 5  # to estimate that deviation
FALSE_ALARMS = 0.002  # the share of healthy fleets in which chance may pass the robust limit

Place = tuple[str, int | None]  # node and slot
Member = TypeVar("Member", bound=Hashable)  # what is scored: a place, or a visit to a pair of nodes
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Score(NamedTuple):
    node: str
    slot: int | None
    benchmark: str
    metric: str
    speed: float  # beside like nodes: -0.1 is 10% slower
    deviations: float | None  # the robust score; None with too few nodes, or with no spread among them
    peers: int  # like nodes, itself included
    slow: bool
    kind: Hashable = None  # what makes its peers alike

    @property
    def place(self) -> Place:
        return self.node, self.slot


class PeerGroup(NamedTuple):
    """Members that did identical work on like hardware."""

    benchmark: str
    metric: str
    kind: Hashable  # what makes them alike


def hardware(node: Node | None) -> str:
    """Nodes are alike when this is equal. A kernel or driver that differs is a cause of slowness, not an excuse."""
    if node is None:
        return "unknown"
    cpus = f"{node.cpu_count} CPUs" if node.cpu_count else ""
    return ", ".join(filter(None, [node.cpu, cpus, node.gpu])) or "unknown"


def score_nodes(all_series: Sequence[Series], nodes: Mapping[str, Node]) -> list[Score]:
    kinds = defaultdict(lambda: hardware(None), {name: hardware(node) for name, node in nodes.items()})

    def like_places(places: Iterable[Place]) -> Iterator[tuple[Hashable, list[Place]]]:
        for kind, alike in grouped(places, lambda place: kinds[place[0]]).items():
            # Slots may differ by design, so each is compared with the same slot of other nodes, if there are any.
            alone = len({node for node, _ in alike}) == 1
            by_slot = {None: alike} if alone else grouped(alike, lambda place: place[1])
            yield from (((kind, slot), peers) for slot, peers in by_slot.items() if len(peers) > 1)

    def usual(values: list[float]) -> float:
        # The mean of the middle two would halve the lag of one slow node of two.
        return median(values) if len(values) >= NODES_NEEDED else median_high(values)

    groups = leads_over_peers(all_series, lambda source: (source.node, source.slot), like_places, usual)
    limit = robust_limit(sum(map(len, groups.values())))
    return [score for group, leads in groups.items() for score in _score(group, leads, limit)]


def robust_limit(scores: int, false_alarms: float = FALSE_ALARMS) -> float:
    """Among thousands of scores, chance alone passes 3.5 deviations; so the limit grows with their number."""
    return max(ROBUST_LIMIT, -NormalDist().inv_cdf(false_alarms / max(scores, 1)))


def leads_over_peers(
    all_series: Iterable[Series],
    member_of: Callable[[Measurement], Member],
    peer_groups: Callable[[Collection[Member]], Iterable[tuple[Hashable, list[Member]]]],
    usual: Callable[[list[float]], float],
) -> dict[PeerGroup, dict[Member, float]]:
    """Each member's lead over the `usual` value of its peers, as a logarithm: the median over all points.

    `peer_groups` sorts the members that measured one point by kind, and leaves out those that have no peer.
    """
    leads: dict[PeerGroup, dict[Member, list[float]]] = defaultdict(lambda: defaultdict(list))
    for series in (each for each in all_series if can_fail_run(each.metric)):
        sign, samples = 1 if series.metric.better == "higher" else -1, defaultdict(list)
        for source, value in series.samples():
            samples[member_of(source)].append(sign * value)
        for kind, peers in peer_groups(samples):
            medians = [median(samples[member]) for member in peers]
            group, centre = PeerGroup(series.benchmark, series.metric.name, kind), usual(medians)
            for member, value in zip(peers, medians, strict=True):
                leads[group][member].append(_lead_over(value, centre))
    return {group: {member: median(own) for member, own in members.items()} for group, members in leads.items()}


def grouped(members: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return groups


def speed_of(lead: float) -> float:
    """-0.1 is 10% slower."""
    return round(math.expm1(min(lead, 700)), 10)


def _lead_over(value: float, usual: float) -> float:
    """The logarithm of how far `value` is ahead of `usual`. Both are signed so that more is better."""
    if min(value, usual) > 0:
        return math.log(value) - math.log(usual)
    if max(value, usual) < 0:
        return math.log(-usual) - math.log(-value)
    # With a zero there is no ratio, yet a rate of nothing must count as slow.
    return 0.0 if value == usual else math.log(2 if value > usual else 1e-6)


def _score(group: PeerGroup, leads: Mapping[Place, float], limit: float) -> Iterator[Score]:
    peers = len({node for node, _ in leads})
    centre = median(leads.values())
    deviation = MAD_TO_DEVIATION * median(abs(lead - centre) for lead in leads.values())
    for (node, slot), lead in leads.items():
        speed = speed_of(lead)
        deviations = (lead - centre) / deviation if peers >= NODES_NEEDED and deviation > 0 else None
        slow = speed < -FLOOR and (deviations is None or deviations < -limit)
        yield Score(node, slot, group.benchmark, group.metric, speed, deviations, peers, slow, group.kind)
