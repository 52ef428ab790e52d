"""How fast each pair of nodes is, beside the pairs that have like hardware and are as far apart."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations
from statistics import median, median_high

from clusterbench.questions.fabric.pairing import Pairing
from clusterbench.questions.question import RETEST
from clusterbench.run_results.model import Measurement, Node
from clusterbench.rundir.index import Pair
from clusterbench.stats.node_scores import (
    FLOOR,
    MAD_TO_DEVIATION,
    PeerGroup,
    grouped,
    hardware,
    leads_over_peers,
    robust_limit,
    speed_of,
)
from clusterbench.stats.series import gather
from clusterbench.stats.summaries import missed_limits

FALSE_SUSPECTS = 0.05  # the share of healthy fabrics in which chance may pass the robust limit, and cost a retest
ERRORS_NEEDED = 10  # for a group to estimate its own noise
REFINEMENTS = 5  # of the estimate of what is usual; further ones hardly move it


@dataclass(slots=True, eq=False)
class Reading:
    """One visit to a pair, with all of the benchmark's points and repeats."""

    pair: Pair
    is_retest: bool
    missing: str = ""  # why it is not whole
    failure: str = ""
    lag: str = ""  # why it counts as slow
    speed: float | None = None  # in its worst metric: -0.1 is 10% slower. None with no like pair to compare it with
    metric: str = ""
    measurements: list[Measurement] = field(default_factory=list)

    @property
    def is_bad(self) -> bool:
        return bool(self.failure or self.lag)


@dataclass(slots=True, eq=False)
class Link:
    """A pair, with what was read of it. Noise only slows a pair, so one good reading clears it."""

    pair: Pair
    distance: int  # 0 within one leaf switch
    readings: list[Reading] = field(default_factory=list)  # the whole ones, in order
    missing: str = ""  # why a planned reading is not among them
    is_bad: bool = False
    has_like_ends: bool = True  # in hardware

    @property
    def best(self) -> Reading:
        return min(self.readings, key=lambda each: (bool(each.failure), each.is_bad, -(each.speed or 0)))

    @property
    def retests(self) -> list[Reading]:
        return [each for each in self.readings if each.is_retest]


def score_links(pairing: Pairing, measurements: Sequence[Measurement], nodes: Mapping[str, Node]) -> list[Link]:
    """`measurements` are those of one benchmark."""
    readings: dict[tuple[Pair, int], Reading] = {}
    kinds = {node: hardware(nodes.get(node)) for node in pairing.nodes}

    def reading_of(measurement: Measurement) -> Reading:
        assert measurement.pair
        if (key := (measurement.pair, measurement.repeat // pairing.repeats)) not in readings:
            readings[key] = Reading(measurement.pair, measurement.purpose == RETEST)
        return readings[key]

    def like_readings(own: Iterable[Reading]) -> Iterator[tuple[Hashable, list[Reading]]]:
        groups = grouped(own, lambda each: (*sorted(kinds[node] for node in each.pair), pairing.distance(each.pair)))
        return ((kind, peers) for kind, peers in groups.items() if len({each.pair for each in peers}) > 1)

    for each in measurements:
        reading = reading_of(each)
        reading.measurements.append(each)
        if each.status == "missing":
            reading.missing = each.reason or "not measured yet"
        elif each.has_failed:
            reading.failure = reading.failure or each.reason or each.status
    all_series = gather(measurements)
    _score(leads_over_peers(all_series, reading_of, like_readings, median_high), pairing)
    for limit in missed_limits(all_series):
        for source, value in reversed(limit.misses):
            reading_of(source).lag = f"{limit.series.metric.name} {limit.describe(value)}"
    return list(_links((readings[key] for key in sorted(readings, key=lambda key: key[1])), pairing, kinds))


def _links(readings: Iterable[Reading], pairing: Pairing, kinds: Mapping[str, str]) -> Iterator[Link]:
    links: dict[Pair, Link] = {}
    for reading in readings:
        if not (link := links.get(pair := reading.pair)):
            link = links[pair] = Link(pair, pairing.distance(pair), has_like_ends=kinds[pair[0]] == kinds[pair[1]])
        if reading.missing:
            link.missing = reading.missing
        else:
            link.readings.append(reading)
            link.is_bad = all(each.is_bad for each in link.readings)
    return iter(links.values())


def _score(leads: Mapping[PeerGroup, Mapping[Reading, float]], pairing: Pairing) -> None:
    limit = robust_limit(sum(map(len, leads.values())), FALSE_SUSPECTS)
    usual = _usual(leads, limit, pairing)
    for group, typical in leads.items():
        centre, margin = usual[group]
        for reading, lead in typical.items():
            speed, is_slow = speed_of(lead - centre), lead < centre - margin
            if reading.speed is None or (not is_slow, speed) < (not reading.lag, reading.speed):
                reading.speed, reading.metric = speed, group.metric
                reading.lag = f"{group.metric} is {-speed:.1%} slower than between like pairs" if is_slow else ""


def _usual(
    leads: Mapping[PeerGroup, Mapping[Reading, float]], limit: float, pairing: Pairing
) -> dict[PeerGroup, tuple[float, float]]:
    """In each group: the lead of a healthy pair, and how far behind that one must be to count as slow.

    One bad node of four, or one bad switch of three, slows half of the pairs or more, and would drag a plain median
    with it. So this starts from the fastest third, and takes in each pair that has a reading close to those.
    """
    by_pair = {group: _by_pair(own) for group, own in leads.items()}
    healthy = {
        group: _fastest_third({pair: max(own) for pair, own in pairs.items()}, pairing)
        for group, pairs in by_pair.items()
    }
    slow: dict[PeerGroup, list[list[float]]] = defaultdict(list)
    usual = {}
    for _ in range(REFINEMENTS):
        errors = {group: _errors(healthy[group], slow[group]) for group in leads}
        for group, pairs in by_pair.items():
            # A few pairs may agree or differ by chance, so they borrow from the other groups.
            lenders = (
                [group]
                if len(errors[group]) >= ERRORS_NEEDED
                else [each for each in leads if each.metric == group.metric]
            )
            noise = MAD_TO_DEVIATION * median([error for each in lenders for error in errors[each]] or [0])
            centre, margin = usual[group] = median_high(healthy[group]), max(limit * noise, -math.log1p(-FLOOR))
            healthy[group] = [lead for own in pairs.values() if max(own) >= centre - margin for lead in own]
            slow[group] = [own for own in pairs.values() if max(own) < centre - margin]
    return usual


def _by_pair(leads: Mapping[Reading, float]) -> dict[Pair, list[float]]:
    return {pair: [leads[each] for each in own] for pair, own in grouped(leads, lambda each: each.pair).items()}


def _fastest_third(leads: Mapping[Pair, float], pairing: Pairing) -> list[float]:
    """Each route weighs the same, however many pairs take it. Or else one large leaf would set what is usual."""
    pairs_on = Counter(map(pairing.route, leads))
    fastest, weight = [], Fraction()
    for pair in sorted(leads, key=leads.__getitem__, reverse=True):
        fastest.append(leads[pair])
        weight += Fraction(1, pairs_on[pairing.route(pair)])
        if 3 * weight >= len(pairs_on):
            break
    return fastest


def _errors(healthy: Sequence[float], slow: Iterable[Sequence[float]]) -> list[float]:
    """Samples of the noise. A few healthy pairs may agree by chance, so the retests of slow ones count too."""
    centre = median(healthy)
    errors = sorted(abs(lead - centre) for lead in healthy)[1:]  # the centre was chosen to fit one of them
    return errors + [abs(one - other) / math.sqrt(2) for own in slow for one, other in combinations(own, 2)]
