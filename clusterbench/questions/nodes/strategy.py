"""`each_node`: once the survey is in, measure each suspect again, beside a cleared node."""

from collections import Counter
from collections.abc import Collection, Sequence

from clusterbench.questions.nodes.retests import Fleet
from clusterbench.questions.question import RETEST, GroupRequest, Parameters, SteeringStart
from clusterbench.run_results.model import Measurement


class Retests:
    def __init__(self, families: Sequence[Sequence[Parameters]], start: SteeringStart) -> None:
        self._families, self._start = families, start

    def next(self, planned: Sequence[Measurement], free_slots: int, absent: Collection[str] = ()) -> list[GroupRequest]:
        pending = {each.node for each in planned if each.status == "missing"}
        if pending.difference(absent):
            return []
        failed = {each.node for each in planned if each.has_failed}
        visits = Counter(node for node, _ in {(each.node, each.repeat) for each in planned if each.purpose == RETEST})
        runs: Counter[str] = Counter()
        for suspect in Fleet(planned, self._start.hardware(), self._start.fleets).suspects:
            node, partners = suspect.score.node, [each for each in suspect.partners if each not in pending]
            # The limit on visits is for retests that give no value.
            if node not in failed | pending and partners and visits[node] < 3 * suspect.retests_wanted:
                # One that runs anyway, or else another in each round, so that a fast one makes nobody look slow.
                partner = min(partners, key=lambda each: (each in failed, each not in runs, visits[each]))
                runs |= Counter(dict.fromkeys([node, partner], suspect.retests_wanted - suspect.retests))
        # All of a node's slots run, so that each has the same neighbours as in the survey.
        places = {(each.node, each.slot): None for each in planned if each.node in runs}
        first = 1 + max(each.repeat for each in planned)
        return [
            GroupRequest(tuple(family), first + run, RETEST, place=place)
            for place in places
            for run in range(runs[place[0]])
            for family in self._families
        ]
