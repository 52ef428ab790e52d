"""One track's steps and drifts, and whether its present level is worse than an earlier one."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from clusterbench.run_history.cuts import Floats
from clusterbench.run_history.levels import Fit, Level, fit
from clusterbench.run_history.tracks import Track
from clusterbench.stats.series import Series, can_fail_run

BAND = 3.5  # standard deviations on either side of the level
RUNS_FOR_A_BAND = 5
CLEAR = 3  # standard errors between two levels that were not tested against each other


def relative(before: float, after: float) -> float:
    """0.05 is +5%. From zero, any change is infinite."""
    return (after - before) / abs(before) if before else math.copysign(math.inf, after) if after else 0.0


@dataclass(frozen=True, eq=False)
class LevelChange:
    """A step or a drift. Its runs are positions in the history's runs."""

    series: Series
    kind: Literal["step", "drift"]
    first_run: int  # the first that differs
    last_run_before: int  # the last that is surely at the old level
    first_run_after: int  # the first that is surely at the new one
    before: float
    after: float
    verdict: Literal["worse", "better", "changed"]
    state: Literal["open", "accepted", "recovered", "no longer measured", ""]  # of one that is worse

    @property
    def change(self) -> float:
        return relative(self.before, self.after)


@dataclass(frozen=True, eq=False)
class Trend:
    track: Track
    levels: list[Level]  # over the track's runs, in the metric's unit
    band: tuple[float, float]  # where a run at the present level is expected
    shifts: list[LevelChange]
    loss: float  # the change since the best earlier level, accepted steps aside; 0 unless that is for the worse
    suspect: float  # the change of the last run beside the present level; 0 unless it is worse and outside the band

    @property
    def series(self) -> Series:
        return self.track.series

    @property
    def gates(self) -> bool:
        return can_fail_run(self.series.metric)

    def retired(self) -> "Trend":
        """Once its series has left the config, it has no present level, and so fails nothing."""
        shifts = [replace(each, state="no longer measured") if each.state == "open" else each for each in self.shifts]
        return replace(self, shifts=shifts, loss=0, suspect=0)


class _Move(NamedTuple):
    """A jump between two levels, or the slope of one. Its values are scaled, and its positions are the track's."""

    is_step: bool
    start: int  # the first changed run
    span: range  # the runs that may be the first at the new level
    before: float
    after: float


class _Scale:
    """Logarithms, so that noise of 2% is as wide at any level; plain values where one is zero or less."""

    def __init__(self, values: Floats) -> None:
        self._is_log, self._largest = values.min() > 0, float(np.abs(values).max()) or 1
        self.values = np.log(values) if self._is_log else values / self._largest

    def back(self, scaled: float) -> float:
        return float(f"{math.exp(min(scaled, 700)) if self._is_log else scaled * self._largest:.12g}")

    def change(self, before: float, after: float) -> float:
        return relative(self.back(before), self.back(after))


def trend_of(track: Track, alpha: float, min_effect: float, accepted: Collection[int] = ()) -> Trend:
    """`accepted` holds the runs whose steps are accepted."""
    return _Judge(track, alpha, min_effect, accepted).trend()


class _Judge:
    def __init__(self, track: Track, alpha: float, min_effect: float, accepted: Collection[int]) -> None:
        self._track, self._min_effect, self._scale = track, min_effect, _Scale(track.medians)
        self._worse = {"lower": 1, "higher": -1, None: 0}[track.series.metric.better]  # the sign of a bad change
        self._fit: Fit = fit(self._scale.values, alpha)
        self._present = self._fit.levels[-1]
        self._moves = [move for move in _with_drifts_joined(self._all_moves()) if self._counts(move.before, move.after)]
        self._accepted = [
            move
            for move in self._moves
            if move.is_step and self._is_worse(move.before, move.after)
            if any(track.runs[move.span[0] - 1] < run <= track.runs[move.span[-1]] for run in accepted)
        ]

    def trend(self) -> Trend:
        back, levels = self._scale.back, self._fit.levels
        losses = [self._loss(value, level) for level in levels for value in (level.first, level.last)]
        level, last, reach = self._present.last, self._scale.values[-1], BAND * self._fit.noise
        is_suspect = self._present.end >= RUNS_FOR_A_BAND and abs(last - level) > reach and self._is_worse(level, last)
        return Trend(
            self._track,
            [each._replace(first=back(each.first), last=back(each.last)) for each in levels],
            (back(level - reach), back(level + reach)),
            [self._shift(move) for move in self._moves],
            max(losses, key=abs),
            self._scale.change(level, last) if is_suspect else 0,
        )

    def _counts(self, before: float, after: float) -> bool:
        return abs(self._scale.change(before, after)) > self._min_effect

    def _is_worse(self, before: float, after: float) -> bool:
        return self._worse * (after - before) > 0 and self._counts(before, after)

    def _all_moves(self) -> Iterator[_Move]:
        levels = self._fit.levels
        for position, level in enumerate(levels):
            if position:
                before, onset = levels[position - 1].last, self._fit.onsets[position - 1]
                yield _Move(self._counts(before, level.first), level.start, onset, before, level.first)
            if level.first != level.last:
                yield _Move(False, level.start + 1, range(level.start + 1, level.end), level.first, level.last)

    def _loss(self, value: float, level: Level) -> float:
        """From a value that an earlier level had, to the present one."""
        value += sum(move.after - move.before for move in self._accepted if move.start >= level.end)
        error = self._fit.noise * math.sqrt(level.variance + self._present.variance)
        is_clear = level.end >= self._present.start or abs(self._present.last - value) > CLEAR * error
        is_lost = is_clear and self._is_worse(value, self._present.last)
        return self._scale.change(value, self._present.last) if is_lost else 0

    def _shift(self, move: _Move) -> LevelChange:
        runs, is_worse = self._track.runs.tolist(), self._is_worse(move.before, move.after)
        level = next(level for level in self._fit.levels if move.start <= level.end)
        is_open = self._loss(move.before, level)
        return LevelChange(
            self._track.series,
            "step" if move.is_step else "drift",
            *(runs[move.start], runs[move.span[0] - 1], runs[move.span[-1]]),
            *(self._scale.back(move.before), self._scale.back(move.after)),
            "worse" if is_worse else "better" if self._worse else "changed",
            "" if not is_worse else "accepted" if move in self._accepted else "open" if is_open else "recovered",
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
