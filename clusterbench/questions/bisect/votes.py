"""Which commit made the change. The steering and the report both ask here.

All measurements are pairs in one slot. First the ends must be shown to differ. Then each *vote* sets one commit against
the good end, and shifts the chances of where the change lies; the next vote goes to the commit that halves those. So a
wrong vote is outweighed, where plain halving would never recover. Then the culprit is tested against its parent.
Last, some later commits get a vote, since one that is as good as the good end shows that the change was undone.

With several slots, each round has as many votes, at the commits that cut the chances into equal parts. How many slots
there are changes the path, but never whether the search has ended.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from clusterbench.run_results.model import Labels, Measurement
from clusterbench.rundir.benchmark import MIN_EFFECT, Stopping
from clusterbench.stats.changes import Change, Match, by_concern, paired_match
from clusterbench.stats.checkpoints import checkpoints
from clusterbench.stats.series import Series, gather

ENDS, VOTE, CULPRIT = "ends", "vote", "culprit"
MOST_PAIRS, MOST_VOTES = 128, 200
PAIRS_FOR_SIZE = 20
CERTAINTY = 0.998
STRONGEST_VOTE = math.log(20)  # no vote shifts the odds by more, however quiet the ends were
SURELY_GOOD = -math.log(10_000)  # the evidence at which a commit clears all before it
LATER_VOTES = 4
LEAST_SHARE, MOST_SHARE = 0.4, 1.25  # of the ends' change, that a culprit may have made


@dataclass(frozen=True, slots=True)
class Bisection:
    parameter: str  # whose values are the commits
    commits: Sequence[str]  # full hashes, from the good end to the bad one
    subjects: Sequence[str]
    metric: str = ""  # empty for whichever that can gate has changed most
    min_effect: float = MIN_EFFECT


class Wanted(NamedTuple):
    commits: tuple[int, int]  # positions in the bisection's list
    pairs: int
    purpose: str


class Vote(NamedTuple):
    commit: int
    change: float  # against the good end


@dataclass(frozen=True)
class BisectionResult:
    bisection: Bisection
    wanted: Sequence[Wanted] = ()  # what to measure next, side by side
    is_finished: bool = False
    ends: Change | None = None  # of the metric that is followed
    votes: Sequence[Vote] = ()
    broken: Sequence[int] = ()  # the commits that did not build or run
    suspects: Sequence[int] = ()  # one of these made the change, by the votes
    confirmation: Change | None = None  # the last suspect against the commit before the first

    @property
    def is_confirmed(self) -> bool:
        if not (self.is_finished and self.ends and self.confirmation and self.confirmation.changed):
            return False
        # Any long stretch of a gradual change differs a little, so a range must hold most of the change.
        share = _shift(self.confirmation) / (_shift(self.ends) or 1)
        return share > (0 if len(self.suspects) == 1 else 0.5) and not (self.is_too_small or self.is_too_large)

    @property
    def is_too_small(self) -> bool:
        """Whether the suspects' change surely is, to explain the ends."""
        return bool(
            self.ends and self.confirmation and _sizes(self.confirmation)[1] < LEAST_SHARE * _sizes(self.ends)[0]
        )

    @property
    def is_too_large(self) -> bool:
        """Then later commits have undone some of it, or all."""
        return bool(
            self.ends and self.confirmation and _sizes(self.confirmation)[0] > MOST_SHARE * _sizes(self.ends)[1]
        )

    @property
    def culprit(self) -> int | None:
        return self.suspects[0] if self.is_confirmed and len(self.suspects) == 1 else None


class PairedRuns:
    """The measurements, by purpose and by the two commits."""

    def __init__(self, bisection: Bisection, measurements: Sequence[Measurement], slots: int = 1) -> None:
        self._bisection, self.slots, groups = bisection, slots, defaultdict(list)
        self._positions = {commit: position for position, commit in enumerate(bisection.commits)}
        self.rows: dict[tuple[str, int, int], list[Measurement]] = defaultdict(list)
        for each in sorted(measurements, key=lambda each: each.repeat):
            groups[each.group].append(each)
        for pair in groups.values():
            first, second = sorted(map(self.position, pair))
            self.rows[pair[0].purpose, first, second] += pair

    def position(self, measurement: Measurement) -> int:
        return self._positions[measurement.parameters[self._bisection.parameter]]

    def matches(self, purpose: str, first: int, second: int) -> list[Match]:
        """One for each metric and table row that both commits have."""
        sides: dict[int, dict[tuple[str, Labels], Series]] = defaultdict(dict)
        for series in gather(self.rows.get((purpose, first, second), ())):
            if series.values:
                sides[self.position(series.sources[0])][series.metric.name, series.row] = series
        name, min_effect = self._bisection.commits[first][:12], self._bisection.min_effect
        both = [(sides[first][key], series) for key, series in sides[second].items() if key in sides[first]]
        return [paired_match(old, new, name, min_effect) for old, new in both]

    def test(self, matches: list[Match], purpose: str, first: int, second: int) -> tuple[Change | None, list[Wanted]]:
        """By the rule of `repeats: auto`: the most telling result so far, and the pairs that it still needs."""
        from clusterbench.stats.verdicts import judge  # it loads scipy

        made, sizes = len(self.rows.get((purpose, first, second), ())) // 2, checkpoints(MOST_PAIRS)
        stopping = Stopping(0, MOST_PAIRS, max(1, len(matches)))
        changes = judge([match._replace(stopping=stopping) for match in matches if match.new], paired=True)
        best = min(changes, key=by_concern, default=None)
        pairs = len(best.match.new) if best else 0
        if made < sizes[0]:  # one pair of the ends builds them, and shows whether both can run at all
            lacking = sizes[0] - made if pairs or (purpose == CULPRIT and not made) else 1 - made
        else:
            is_vague = purpose == ENDS and best and best.changed and pairs < PAIRS_FOR_SIZE and _is_vague(best)
            is_open = best and (best.needs_more or is_vague) and made / 2 < pairs < MOST_PAIRS
            later = [size - pairs for size in sizes if size > pairs]
            at_once = [count for count in later if count <= self.slots] or later[:1]  # checkpoints may be skipped
            lacking = min(MOST_PAIRS - made, at_once[-1]) if is_open else 0
        return best, [Wanted((first, second), lacking, purpose)] if lacking > 0 else []


def bisect(
    bisection: Bisection, measurements: Sequence[Measurement], is_open: bool = True, slots: int = 1
) -> BisectionResult:
    """It follows from the measurements alone. While one is pending, it wants nothing.

    Once its steering has ended, it asks for no later votes, which a run before format 3 never made.
    """
    result = _bisect(bisection, PairedRuns(bisection, measurements, slots))
    if is_open and result.confirmation and result.confirmation.changed and not result.wanted:
        result = replace(result, wanted=_votes_at(_later_votes(result)[:slots]))
    if any(each.status == "missing" for each in measurements):
        return replace(result, wanted=())
    return replace(result, is_finished=not result.wanted)


def _bisect(bisection: Bisection, pairs: PairedRuns) -> BisectionResult:
    last, metric = len(bisection.commits) - 1, bisection.metric
    matches = pairs.matches(ENDS, 0, last)
    followed = [
        each for each in matches if (each.series.metric.name == metric if metric else each.series.metric.is_primary)
    ]
    ends, wanted = pairs.test(followed, ENDS, 0, last)
    result = BisectionResult(bisection, wanted, ends=ends)
    if wanted or not (ends and ends.changed):
        return result

    def same_series(purpose: str, first: int, second: int) -> list[Match]:
        name, row = ends.series.metric.name, ends.series.row
        own = pairs.matches(purpose, first, second)
        return [each for each in own if (each.series.metric.name, each.series.row) == (name, row)]

    voted = [commit for purpose, first, commit in pairs.rows if (purpose, first) == (VOTE, 0) and commit < last]
    sides = {commit: [each for each in same_series(VOTE, 0, commit) if each.new] for commit in voted}
    votes = [Vote(commit, change) for commit, own in sides.items() for match in own for change in pair_changes(match)]
    broken = sorted(commit for commit in voted if not sides[commit] and _has_ended(pairs.rows[VOTE, 0, commit]))
    chances = _chances(_evidence(last, votes, ends))
    # Only commits that run can tell their neighbours apart.
    below, borders = list(accumulate(chances)), sorted(set(range(last + 1)).difference(broken))
    first, second = max(pairwise(borders), key=lambda span: below[span[1]] - below[span[0]])
    result = replace(result, votes=votes, broken=broken)
    if below[second] - below[first] < CERTAINTY:
        if sum(len(pairs.rows[VOTE, 0, commit]) for commit in voted) < 2 * MOST_VOTES:
            cuts = [(part + 1) / (pairs.slots + 1) for part in range(pairs.slots)]
            nearest = [min(borders[1:-1], key=lambda commit: abs(below[commit] - cut)) for cut in cuts]
            return replace(result, wanted=_votes_at(nearest))
        first = max(commit for commit in borders if below[commit] <= 0.025)
        second = min(commit for commit in borders if below[commit] >= 0.975)
    elif untried := [commit for commit in (first, second) if 0 < commit < last and commit not in voted]:
        return replace(result, wanted=_votes_at(untried))  # they may not build
    confirmation, wanted = pairs.test(same_series(CULPRIT, first, second), CULPRIT, first, second)
    return replace(result, wanted=wanted, suspects=range(first + 1, second + 1), confirmation=confirmation)


def _votes_at(commits: Sequence[int]) -> list[Wanted]:
    return [Wanted((0, commit), 1, VOTE) for commit in commits]


def _later_votes(result: BisectionResult) -> list[int]:
    """The commits that may show that the suspects' change was undone, the most telling first."""
    assert result.ends and result.confirmation
    last, changes = len(result.bisection.commits) - 1, defaultdict(list)
    for commit, change in result.votes:
        changes[commit].append(change)
    later = [commit for commit in range(result.suspects[-1] + 1, last) if commit not in result.broken]
    evidence = _evidence(last, result.votes, result.ends)
    wanted = [commit for commit in later if evidence[commit] < 0]
    spread = dict.fromkeys(later[len(later) * part // (LATER_VOTES + 1)] for part in range(1, LATER_VOTES + 1) if later)
    if result.is_too_large:  # halve the way to the first commit that has lost the most of it
        high, low = _shift(result.confirmation), _shift(result.ends)
        shares = {commit: (median(changes[commit]) - low) / (high - low) for commit in later if changes[commit]}
        after = min((commit for commit, share in shares.items() if share < 0.5), default=last)
        before = max((commit for commit in shares if commit < after), default=0)
        between = [commit for commit in later if before < commit < after]
        wanted += between[len(between) // 2 :][:1]
    wanted += [commit for commit in spread if not changes[commit]]
    return list(dict.fromkeys(wanted)) if len(result.votes) < MOST_VOTES else []


def _sizes(change: Change) -> tuple[float, float]:
    """The least and the most that its interval allows."""
    ends = [_shift(change)] if change.low is None or change.high is None else [change.low, change.high]
    return 0 if min(ends) < 0 < max(ends) else min(map(abs, ends)), max(map(abs, ends))


def _is_vague(change: Change) -> bool:
    """The votes are judged by the change's size, so a rough one would mislead them."""
    return (change.high or 0) - (change.low or 0) > abs(change.change or 0) / 2


def _has_ended(rows: list[Measurement]) -> bool:
    return all(each.status != "missing" for each in rows)


def pair_changes(match: Match) -> list[float]:
    """Of each pair, as a share of the baseline; or as a plain difference, where that is zero."""
    return [(new - base) / (abs(base) or 1) for base, new in zip(match.base, match.new, strict=True)]


def _shift(change: Change) -> float:
    return median(pair_changes(change.match))


def _evidence(last: int, votes: Sequence[Vote], ends: Change) -> list[float]:
    """For each commit, that it has the change, as the logarithm of odds. The noise is the ends', with heavy tails."""
    step = _shift(ends)
    scatter = 1.5 * median(abs(change - step) for change in pair_changes(ends.match))  # about a standard deviation
    width = max(scatter, abs(step) / 4) or 1

    def misfit(distance: float) -> float:
        return 2 * math.log1p((distance / width) ** 2 / 3)  # Student's t with three degrees of freedom

    evidence = [0.0] * (last + 1)
    for commit, change in votes:
        evidence[commit] += max(-STRONGEST_VOTE, min(STRONGEST_VOTE, misfit(change) - misfit(change - step)))
    return evidence


def _chances(evidence: list[float]) -> list[float]:
    """For each commit, that it is the first of those which have the change from there to the bad end."""
    first = 1 + max((commit for commit, odds in enumerate(evidence) if odds <= SURELY_GOOD), default=0)
    scores = list(accumulate(reversed(evidence)))[::-1][first:]
    best = max(scores)
    weights = [math.exp(score - best) for score in scores]
    total = sum(weights)
    return [*[0.0] * first, *(weight / total for weight in weights)]
