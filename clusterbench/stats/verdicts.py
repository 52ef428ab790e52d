"""Test each match, correct for their number, and say better, worse, same or inconclusive."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import sub
from statistics import median
from typing import NamedTuple

import numpy as np

from clusterbench.rundir.benchmark import Stopping
from clusterbench.stats import rank_tests
from clusterbench.stats.changes import Change, Match, Verdict
from clusterbench.stats.checkpoints import CHECKPOINTS, last_checkpoint, pair_ranks
from clusterbench.stats.power import ALPHA, repeats_needed, unpaired_repeats_needed
from clusterbench.stats.rank_tests import Floats, Shift
from clusterbench.stats.series import can_fail_run


class Scaled(NamedTuple):
    """Both sides, on a scale where a relative change is a shift."""

    base: Floats
    new: Floats
    relative: Callable[[float], float] | None  # from a shift to a change; None for a baseline of zero

    @property
    def differences(self) -> Floats:
        """Of the pairs. Rounding keeps equal ratios tied, which their logarithms' last bits would not."""
        return np.round(self.new - self.base, 12) if self.relative else self.new - self.base


def judge(matches: Sequence[Match], paired: bool) -> list[Change]:
    testable = [index for index, match in enumerate(matches) if match.base and match.new and not match.stopping]
    scaled = [_scale(matches[index]) for index in testable]
    if paired:
        differences = [each.differences for each in scaled]
        p_values = rank_tests.paired_p_values(differences)
        shifts = [rank_tests.paired_shift(each) for each in differences]
    else:
        p_values = rank_tests.unpaired_p_values([(base, new) for base, new, _ in scaled])
        shifts = [rank_tests.unpaired_shift(base, new) for base, new, _ in scaled]
    adjusted = _adjust(p_values, [can_fail_run(matches[index].series.metric) for index in testable])
    too_few = f"{repeats_needed(1)} pairs needed" if paired else f"{unpaired_repeats_needed(1)} samples a side needed"
    changes = {
        index: _change(
            matches[index], scaled[row], shifts[row], adjusted[row] <= ALPHA, too_few, p_values[row], adjusted[row]
        )
        for row, index in enumerate(testable)
    }
    changes |= {
        index: _at_last_checkpoint(match, match.stopping)
        for index, match in enumerate(matches)
        if match.stopping and match.new
    }
    nothing = "no complete pair" if paired else "no values on one side"
    judged = (changes.get(index) or Change(match, note=nothing) for index, match in enumerate(matches))
    return [_unless_bounded(_unless_explained(change, paired) if change.changed else change) for change in judged]


def _unless_bounded(change: Change) -> Change:
    """A side that is only a lower bound can be shown to be the higher one, and nothing else."""
    base, new = change.match.base_series, change.series
    lower = (new if (change.base_median or 0) > (change.new_median or 0) else base,) if change.changed else (base, new)
    if any(each and each.is_lower_bound for each in lower):
        note = "the range is too short to tell; give higher loads"
        return replace(change, changed=False, verdict="inconclusive", explained_by="bound", note=note)
    return change


def _unless_explained(change: Change, paired: bool) -> Change:
    """A significant change is still none, if it is no more than the printing or the circumstances could make."""
    match, allowance = change.match, change.match.allowance
    gap = median(map(sub, match.new, match.base)) if paired else median(match.new) - median(match.base)
    undecided = replace(change, changed=False, verdict="inconclusive")
    if match.rounding and abs(gap) <= match.rounding * (1 + 1e-6):
        return replace(undecided, explained_by="rounding", note="rounding alone could explain it; print more digits")
    if allowance and change.change is not None and abs(change.change) <= allowance.size:
        note = f"within the allowance of {allowance.size:.0%} for runs {allowance.cause}; measure it in pairs"
        return replace(undecided, explained_by="allowance", note=note)
    return change


def _at_last_checkpoint(match: Match, stopping: Stopping) -> Change:
    """By the rule of `repeats: auto`. There is no p-value, since an ordinary one does not allow for the stopping."""
    checkpoint = last_checkpoint(len(match.new), stopping.most)
    scaled = _scale(match._replace(base=match.base[: checkpoint or None], new=match.new[: checkpoint or None]))
    shift, among_all = (
        rank_tests.paired_shift(scaled.differences, pair_ranks(stopping.most, comparisons).get(checkpoint, 0))
        for comparisons in (1, stopping.comparisons)
    )
    return _change(match, scaled, shift, among_all.excludes_zero, f"{CHECKPOINTS[0]} pairs needed")


def _scale(match: Match) -> Scaled:
    base, new = np.array(match.base, dtype=float), np.array(match.new, dtype=float)
    if min(match.base) > 0 and min(match.new) > 0:
        return Scaled(np.log(base), np.log(new), lambda shift: math.expm1(min(shift, 700)))
    # Zero and negative values have no logarithm: take differences, as a share of the baseline's usual size.
    size = median(map(abs, match.base))
    return Scaled(base / size, new / size, float) if size else Scaled(base, new, None)


def _adjust(p_values: list[float], gating: list[bool]) -> list[float]:
    """Metrics that cannot gate are corrected apart, so that they cost those that can no power."""
    adjusted: dict[int, float] = {}
    for family in (True, False):
        rows = [row for row, gates in enumerate(gating) if gates == family]
        adjusted.update(zip(rows, rank_tests.adjusted([p_values[row] for row in rows]), strict=True))
    return [adjusted[row] for row in range(len(p_values))]


def _change(
    match: Match,
    scaled: Scaled,
    shift: Shift,
    is_significant: bool,
    too_few: str,
    p_value: float | None = None,
    adjusted_p: float | None = None,
) -> Change:
    def relative(value: float) -> float | None:
        if value == 0:
            return 0.0
        return round(scaled.relative(value), 10) if scaled.relative else None

    change = relative(shift.estimate)
    low, high = map(relative, shift.interval) if shift.interval else (None, None)
    changed = is_significant and shift.excludes_zero and (change is None or abs(change) > match.min_effect)
    better = match.series.metric.better
    verdict: Verdict = "inconclusive"
    note = "" if change is not None else "the baseline is zero"
    if changed and better:
        verdict = "better" if (shift.estimate > 0) == (better == "higher") else "worse"
    elif changed:
        note = "changed, but the metric has no 'better'"
    elif low is not None and high is not None and -match.min_effect <= low and high <= match.min_effect:
        verdict = "same"
    elif shift.interval is None:
        note = too_few
    elif shift.excludes_zero and (p_value or 0) <= ALPHA and not is_significant:
        note = "not significant among so many comparisons"
    base, new = median(match.base), median(match.new)
    return Change(match, base, new, change, low, high, p_value, adjusted_p, changed, verdict, note)
