"""Which values of a track are searched for changes: its ratios to a baseline where it has them, else its medians."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from clusterbench.run_history.baselines import carried_on, is_pinned, replacements
from clusterbench.run_history.cuts import RUNS_NEEDED, Floats
from clusterbench.run_history.runs import Positions
from clusterbench.run_history.tracks import Track
from clusterbench.stats.series import Series, can_fail_run

RATIO = "x baseline"  # its unit


@dataclass(frozen=True, eq=False)
class Signal:
    """Only `pairs` are evidence about the code alone. A `baseline` shows the machine, and `medians` show both."""

    track: Track
    basis: Literal["pairs", "baseline", "medians"]
    runs: Positions
    values: Floats
    samples: Sequence[int]  # behind each value
    replacements: Sequence[int] = ()  # the runs that have another baseline than the one before

    @property
    def series(self) -> Series:
        return self.track.series

    @property
    def unit(self) -> str:
        return RATIO if self.basis == "pairs" else self.series.metric.unit

    @property
    def gates(self) -> bool:
        return self.basis != "baseline" and can_fail_run(self.series.metric)


def signal_of(track: Track, warnings: list[str]) -> Signal:
    samples = track.figures[:, 3].astype(int).tolist()
    medians = Signal(track, "baseline" if track.is_baseline else "medians", track.runs, track.medians, samples)
    compared = sum(map(bool, track.pairings))
    if not track.pairings[-1] or compared < min(RUNS_NEEDED, len(track.runs)):
        return medians
    places = [place for place, each in enumerate(track.pairings) if each and each.pairs]
    pairings = [each for each in track.pairings if each and each.pairs]
    if not pairings or track.medians[places].min() <= 0 or any(math.isnan(each.ratio) for each in pairings):
        return medians
    if not is_pinned(pairings):
        warnings.append(
            f"the baseline of {track.series.benchmark} changes too often for its pairs to be followed from run to run; "
            "pin it, as to a release's tag"
        )
        return medians
    runs, ratios = track.runs[places], np.log([each.ratio for each in pairings])
    seams = replacements(pairings, ratios)
    carried = carried_on(ratios, np.log(track.medians[places]), seams)
    return Signal(track, "pairs", runs, np.exp(carried), [each.pairs for each in pairings], runs[seams].tolist())
