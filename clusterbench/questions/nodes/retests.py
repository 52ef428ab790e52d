"""A node that looks slow is measured again, beside a cleared one. The steering and the report both ask here.

Only the retests decide, since the survey has picked the suspect for its bad values. They go through a rank test, which
holds for any shape of noise, and for a fleet of two.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import count
from math import comb
from statistics import median
from typing import Literal, NamedTuple

from clusterbench.questions.question import RETEST
from clusterbench.run_results.model import Measurement, Node
from clusterbench.stats.node_scores import (
    FLOOR,
    ROBUST_LIMIT,
    PeerGroup,
    Place,
    Score,
    grouped,
    leads_over_peers,
    score_nodes,
    speed_of,
)
from clusterbench.stats.series import gather

FALSE_ACCUSATIONS = 0.0015  # the chance that a healthy fleet has one, at each of the two last rounds
FIRST_ROUNDS = (1, 2)  # the retests so far after each; they can only clear a suspect

Reading = tuple[Place, int | None]  # a retest by its repeat, or else the survey


class Suspect(NamedTuple):
    score: Score  # from the retests, once they have decided
    outcome: Literal["slow", "cleared", "open"]
    retests: int  # of itself and of its partners, whichever are fewer
    retests_wanted: int  # in all, by the end of its next round; 0 once it is decided
    partners: Sequence[str]  # the cleared nodes with like hardware, the most usual first


class Fleet:
    """Of one benchmark. It follows from the measurements alone."""

    def __init__(self, measurements: Sequence[Measurement], nodes: Mapping[str, Node], fleets: int) -> None:
        """`fleets` is the number of benchmarks that share the chance of a false accusation."""
        survey = score_nodes(gather(each for each in measurements if each.purpose != RETEST), nodes)
        peers = grouped(survey, lambda score: PeerGroup(score.benchmark, score.metric, score.kind))
        slow = [score for score in survey if score.slow]
        self._alpha = FALSE_ACCUSATIONS / fleets / max(1, len(slow))
        leads = _leads(measurements, survey) if slow else {}
        self.suspects = [
            self._judge(score, own, leads[group]) for group, own in peers.items() for score in own if score.slow
        ]
        self.scores = [score for score in survey if not score.slow] + [each.score for each in self.suspects]

    def _judge(self, score: Score, peers: Sequence[Score], leads: Mapping[Reading, float]) -> Suspect:
        cleared = sorted((each for each in peers if not each.slow), key=lambda each: abs(each.speed))
        partners = list(dict.fromkeys(each.node for each in cleared))
        own, beside = _retests(leads, {score.place}), _retests(leads, {each.place for each in cleared})
        enough = next(runs for runs in count(1) if 1 / comb(2 * runs, runs) <= self._alpha)
        made, score = min(len(own), len(beside)), score._replace(slow=False)
        wanted = next((size for size in (*FIRST_ROUNDS, enough, 2 * enough) if size > made), 0)
        if not made:
            return Suspect(score, "open", made, wanted, partners)
        speed = speed_of(median(own) - median(beside))
        retested = score._replace(speed=speed, deviations=score.deviations and score.deviations * speed / score.speed)
        if made >= enough and speed < -FLOOR and _chance_of_lag(own, beside) <= self._alpha:
            return Suspect(retested._replace(slow=True), "slow", made, 0, partners)
        # A slow node has no good run. It must match the survey too, or one slow run of its partner would clear it.
        best = speed_of(max(own) - max(median(beside), median(leads[each.place, None] for each in cleared)))
        if not wanted or best >= -_margin(score) or (made > 1 and speed >= -_margin(score)):
            return Suspect(retested, "cleared", made, 0, partners)
        return Suspect(score, "open", made, wanted, partners)


def _margin(score: Score) -> float:
    """A suspect is cleared within half of the lag that makes one."""
    return max(FLOOR, ROBUST_LIMIT * score.speed / score.deviations if score.deviations else 0) / 2


def _leads(measurements: Sequence[Measurement], survey: Sequence[Score]) -> dict[PeerGroup, dict[Reading, float]]:
    kinds: dict[Place, set[Hashable]] = defaultdict(set)
    for score in survey:
        kinds[score.place].add(score.kind)

    def reading_of(each: Measurement) -> Reading:
        return (each.node, each.slot), each.repeat if each.purpose == RETEST else None

    def like_readings(readings: Collection[Reading]) -> Iterator[tuple[Hashable, list[Reading]]]:
        for kind in {score.kind for score in survey}:
            if alike := [each for each in readings if kind in kinds[each[0]]]:
                yield kind, alike

    return leads_over_peers(gather(measurements), reading_of, like_readings, median)


def _retests(leads: Mapping[Reading, float], places: Collection[Place]) -> list[float]:
    return [lead for (place, repeat), lead in leads.items() if repeat is not None and place in places]


def _chance_of_lag(own: list[float], beside: list[float]) -> float:
    import numpy as np

    from clusterbench.stats.rank_tests import unpaired_p_values  # scipy takes longer to import than a small run takes

    return unpaired_p_values([(np.array(own), np.array(beside))])[0] / 2
