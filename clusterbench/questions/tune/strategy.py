"""`tune`: search one problem within its budget, then confirm the winner."""

import math
import random
from collections.abc import Collection, Sequence

from clusterbench.config.sweep.points import Parameters
from clusterbench.config.sweep.space import Space
from clusterbench.questions.question import GroupRequest
from clusterbench.questions.tune.contest import FINALIST, FIRST_REPORTED, REPORT, REPORTED_RUNS, SEARCH, Contest, Search
from clusterbench.questions.tune.proposals import Proposer
from clusterbench.run_results.model import Measurement

RANDOM_START = 16


class Tuner:
    def __init__(self, search: Search, space: Space, seed: str) -> None:
        self._search, self._space = search, space
        self._proposer = Proposer(space, search.budget, random.Random(seed))

    def next(self, planned: Sequence[Measurement], free_slots: int, absent: Collection[str] = ()) -> list[GroupRequest]:
        contest = Contest(self._search, planned)
        if points := self._to_try(contest, free_slots):
            return [GroupRequest((point,), 0, SEARCH) for point in points]
        if any(each.status == "missing" for each in planned):
            return []
        if contest.owed:
            return [
                GroupRequest((each.parameters,), each.next_repeat + run, FINALIST)
                for each, runs in contest.owed
                for run in range(runs)
            ]
        if not (reported := contest.reported(contest.lineup())):
            return []
        lineup = tuple(each.parameters for each in reported)
        first = max(FIRST_REPORTED, *(each.next_repeat for each in reported))
        return [
            GroupRequest(lineup, first + run, REPORT) for run in range(REPORTED_RUNS - min(map(len, reported.values())))
        ]

    def _to_try(self, contest: Contest, free_slots: int) -> list[Parameters]:
        search, trials = self._search, [each.trial for each in contest.entrants]
        default = self._space.sweep.at(search.default).first(1) if search.default and not contest.default else []
        pending = sum(each.status == "missing" for each in trials)
        start = min(RANDOM_START, math.ceil(search.budget / 2))
        count = (
            search.budget
            if self._proposer.fits_budget
            else max(start - len(trials), min(free_slots, search.width - pending))
        )
        tried: list[tuple[Parameters, float | None]] = [
            (each.parameters, None if each.trial.status == "missing" else each.cost) for each in contest.entrants
        ]
        tried += [(point, None) for point in default]
        return [*default, *self._proposer.propose(tried, min(count - len(default), search.budget - len(tried)))]
