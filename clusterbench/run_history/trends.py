"""One track's steps and drifts, and whether its present level is worse than an earlier one."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from clusterbench.run_history.cuts import Floats
from clusterbench.run_history.levels import Fit, Level, fit
from clusterbench.run_history.signals import Signal
from clusterbench.run_history.tracks import Track
from clusterbench.stats.series import Series

BAND = 3.5  # standard deviations on either side of the level
RUNS_FOR_A_BAND = 5
CLEAR = 3  # standard errors between two levels that were not tested against each other
NEARBY = 10  # runs on either side of a cut
# Without pairs, the machine is in the values too, and it wanders. A loss then needs an abrupt step, or more than this.
ALLOWANCE = 0.10
LEFT_OF_A_STEP = 0.5  # of the smallest effect: what keeps such a step open, if no later step has changed the level

State = Literal["open", "accepted", "recovered", "tolerated", "no longer measured", ""]


def relative(before: float, after: float) -> float:
    """0.05 is +5%. From zero, any change is infinite."""
    return round((after - before) / abs(before), 12) if before else math.copysign(math.inf, after) if after else 0.0


@dataclass(frozen=True, eq=False)
class LevelChange:
    """A step or a drift. Its runs are positions in the history's runs."""

    signal: Signal
    kind: Literal["step", "drift"]
    first_run: int  # the first that differs
    last_run_before: int  # the last that is surely at the old level
    first_run_after: int  # the first that is surely at the new one
    before: float
    after: float
    verdict: Literal["worse", "better", "changed"]
    state: State  # of one that is worse

    @property
    def series(self) -> Series:
        return self.signal.series

    @property
    def change(self) -> float:
        return relative(self.before, self.after)


@dataclass(frozen=True, eq=False)
class Trend:
    signal: Signal
    levels: list[Level]  # over the signal's runs, in its unit
    band: tuple[float, float]  # where a run at the present level is expected
    shifts: list[LevelChange]
    loss: float  # the change since the best earlier level, accepted steps aside; 0 unless it counts as worse
    suspect: float  # the change of the last run beside the present level; 0 unless it is worse and outside the band

    @property
    def track(self) -> Track:
        return self.signal.track

    @property
    def series(self) -> Series:
        return self.signal.series

    @property
    def gates(self) -> bool:
        return self.signal.gates

    @property
    def has_band(self) -> bool:
        """Equal values have none."""
        return len(self.signal.runs) >= RUNS_FOR_A_BAND and not math.isclose(*self.band, rel_tol=1e-7)

    def retired(self) -> "Trend":
        """Once its series has left the config, it has no present level, and so fails nothing."""
        shifts = [
            replace(each, state="no longer measured") if each.state in ("open", "tolerated") else each
            for each in self.shifts
        ]
        return replace(self, shifts=shifts, loss=0, suspect=0)


class _Move(NamedTuple):
    """A jump between two levels, or the slope of one. Its values are scaled, and its positions are the signal's."""

    is_step: bool
    start: int  # the first changed run
    span: range  # the runs that may be the first at the new level
    before: float
    after: float
    error: float = 0  # of a jump


class _Scale:
    """Logarithms, so that noise of 2% is as wide at any level; plain values where one is zero or less."""

    def __init__(self, values: Floats) -> None:
        self._is_log, self._largest = values.min() > 0, float(np.abs(values).max()) or 1
        self.values = np.log(values) if self._is_log else values / self._largest

    def back(self, scaled: float) -> float:
        return float(f"{math.exp(min(scaled, 700)) if self._is_log else scaled * self._largest:.12g}")

    def change(self, before: float, after: float) -> float:
        return relative(self.back(before), self.back(after))


def trend_of(signal: Signal, alpha: float, min_effect: float, accepted: Collection[int] = ()) -> Trend:
    """`accepted` holds the runs whose steps are accepted."""
    return _Judge(signal, alpha, min_effect, accepted).trend()


class _Judge:
    def __init__(self, signal: Signal, alpha: float, min_effect: float, accepted: Collection[int]) -> None:
        self._signal, self._min_effect, self._scale = signal, min_effect, _Scale(signal.values)
        self._worse = {"lower": 1, "higher": -1, None: 0}[signal.series.metric.better]  # the sign of a bad change
        self._fit: Fit = fit(self._scale.values, alpha)
        self._present = self._fit.levels[-1]
        self._moves = [move for move in _with_drifts_joined(self._all_moves()) if self._counts(move.before, move.after)]
        self._accepted = [
            move
            for move in self._moves
            if move.is_step and self._is_worse(move.before, move.after)
            if any(signal.runs[move.span[0] - 1] < run <= signal.runs[move.span[-1]] for run in accepted)
        ]

    def trend(self) -> Trend:
        back, levels = self._scale.back, self._fit.levels
        losses = [
            loss
            for level in levels
            for value in (level.first, level.last)
            if (loss := self._loss(value, level)) and not self._is_tolerated(loss, level)
        ]
        losses += [self._left_of(move) for move in self._moves if self._state(move) == "open"]
        level, last, reach = self._present.last, self._scale.values[-1], BAND * self._fit.noise
        is_suspect = self._present.end >= RUNS_FOR_A_BAND and abs(last - level) > reach and self._is_worse(level, last)
        return Trend(
            self._signal,
            [each._replace(first=back(each.first), last=back(each.last)) for each in levels],
            (back(level - reach), back(level + reach)),
            [self._shift(move) for move in self._moves],
            max(losses, key=abs, default=0),
            self._scale.change(level, last) if is_suspect else 0,
        )

    def _counts(self, before: float, after: float, share: float = 1) -> bool:
        return abs(self._scale.change(before, after)) > share * self._min_effect

    def _is_worse(self, before: float, after: float, share: float = 1) -> bool:
        """By more than that share of the smallest effect."""
        return self._worse * (after - before) > 0 and self._counts(before, after, share)

    def _all_moves(self) -> Iterator[_Move]:
        levels = self._fit.levels
        for position, level in enumerate(levels):
            if position:
                before, onset = levels[position - 1], self._fit.onsets[position - 1]
                is_step = self._counts(before.last, level.first) and self._is_abrupt(before, level)
                yield _Move(is_step, level.start, onset, before.last, level.first, self._error(before, level))
            if level.first != level.last:
                yield _Move(False, level.start + 1, range(level.start + 1, level.end), level.first, level.last)

    def _is_abrupt(self, before: Level, after: Level) -> bool:
        """Whether the runs next to the cut show most of the jump. In noise, a slope may be fitted as two levels."""
        if self._signal.basis == "pairs":  # where either fails alike, and a step is what one can act on
            return True
        values, cut = self._scale.values, after.start
        old, new = values[max(before.start, cut - NEARBY) : cut], values[cut : min(after.end, cut + NEARBY)]
        return float(np.median(new) - np.median(old)) / (after.first - before.last) > 0.5

    def _error(self, one: Level, other: Level) -> float:
        """The standard error of their difference."""
        return self._fit.noise * math.sqrt(one.variance + other.variance)

    def _loss(self, value: float, level: Level, share: float = 1) -> float:
        """From a value that an earlier level had, to the present one."""
        value += sum(move.after - move.before for move in self._accepted if move.start >= level.end)
        present = self._present
        is_clear = level.end >= present.start or abs(present.last - value) > CLEAR * self._error(level, present)
        return self._scale.change(value, present.last) if is_clear and self._is_worse(value, present.last, share) else 0

    def _left_of(self, move: _Move) -> float:
        """The loss since a move began. Without pairs, the machine's wandering must not pass for the end of a step."""
        undone = (each.start > move.start and each.is_step for each in self._moves)
        share = LEFT_OF_A_STEP if self._signal.basis == "medians" and move.is_step and not any(undone) else 1
        return self._loss(move.before, self._level_before(move), share)

    def _level_before(self, move: _Move) -> Level:
        return next(level for level in self._fit.levels if move.start <= level.end)

    def _is_tolerated(self, loss: float, since: Level) -> bool:
        """Whether it is one without pairs, such as the machine makes by wandering."""
        if self._signal.basis != "medians" or not 1 / (1 + ALLOWANCE) <= 1 + loss <= 1 + ALLOWANCE:
            return False
        steps = (
            move for move in self._moves if move.is_step and move.start >= since.end and move not in self._accepted
        )
        return not any(
            self._is_worse(step.before, step.after - self._worse * step.error) and self._left_of(step) for step in steps
        )

    def _state(self, move: _Move) -> State:
        if not self._is_worse(move.before, move.after):
            return ""
        if move in self._accepted:
            return "accepted"
        if not (loss := self._left_of(move)):
            return "recovered"
        return "tolerated" if self._is_tolerated(loss, self._level_before(move)) else "open"

    def _shift(self, move: _Move) -> LevelChange:
        runs, is_worse = self._signal.runs.tolist(), self._is_worse(move.before, move.after)
        return LevelChange(
            self._signal,
            "step" if move.is_step else "drift",
            *(runs[move.start], runs[move.span[0] - 1], runs[move.span[-1]]),
            *(self._scale.back(move.before), self._scale.back(move.after)),
            "worse" if is_worse else "better" if self._worse else "changed",
            self._state(move),
        )


def _with_drifts_joined(moves: Iterator[_Move]) -> Iterator[_Move]:
    """Slopes and small jumps that follow each other in one direction are one drift."""
    for (are_steps, _), alike in groupby(moves, lambda move: (move.is_step, move.after > move.before)):
        if are_steps:
            yield from alike
        else:
            first, *rest = alike
            last = rest[-1] if rest else first
            yield first._replace(span=range(first.span.start, last.span.stop), after=last.after)
