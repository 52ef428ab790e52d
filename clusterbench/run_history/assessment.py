"""What was found in many runs, down to checks and an exit status."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from clusterbench.analysis.checks import Check, exit_status
from clusterbench.run_history.absences import Absences
from clusterbench.run_history.cuts import RUNS_NEEDED
from clusterbench.run_history.runs import Run
from clusterbench.run_history.trends import LevelChange, Trend
from clusterbench.stats.series import Series


@dataclass(frozen=True)
class Assessment:
    runs: Sequence[Run]  # the oldest first
    trends: Sequence[Trend]  # the worst first
    absences: Absences
    warnings: Sequence[str]

    @cached_property
    def shifts(self) -> list[LevelChange]:
        """Those that gate and are open come first, the largest ahead; then the others, the latest ahead."""

        def concern(shift: LevelChange) -> tuple[bool, int, float]:
            place = -len(self.runs) if shift.state == "open" else -shift.first_run
            return not shift.signal.gates, place, -abs(shift.change)

        return sorted((shift for trend in self.trends for shift in trend.shifts), key=concern)

    @property
    def worse(self) -> list[Trend]:
        return [trend for trend in self.trends if trend.gates and trend.loss]

    @property
    def suspects(self) -> list[Trend]:
        own = (trend for trend in self.trends if trend.gates and trend.suspect)
        return sorted(own, key=lambda trend: -abs(trend.suspect))

    @property
    def tolerated(self) -> list[LevelChange]:
        return [shift for shift in self.shifts if shift.signal.gates and shift.state == "tolerated"]

    @cached_property
    def replacements(self) -> dict[str, set[int]]:
        """For each benchmark whose pairs are followed: the runs that brought it a new baseline."""
        found: dict[str, set[int]] = defaultdict(set)
        for signal in (trend.signal for trend in self.trends if trend.signal.basis == "pairs"):
            found[signal.series.benchmark].update(signal.replacements)
        return dict(found)

    def has_new_baseline(self, shift: LevelChange) -> bool:
        runs = self.replacements.get(shift.series.benchmark, ())
        return any(shift.last_run_before < run <= shift.first_run_after for run in runs)

    def is_of_machine(self, shift: LevelChange) -> bool:
        is_pinned = shift.signal.basis == "baseline" and shift.series.benchmark in self.replacements
        return is_pinned and not self.has_new_baseline(shift)

    @property
    def without_last_pair(self) -> list[Series]:
        """Those that gate by their pairs, and have values in the last run but no pair."""
        own = (trend for trend in self.trends if trend.gates and trend.track.runs[-1] == len(self.runs) - 1)
        return [trend.series for trend in own if trend.signal.runs[-1] != trend.track.runs[-1]]

    @property
    def can_tell(self) -> bool:
        return any(trend.gates and len(trend.signal.runs) >= RUNS_NEEDED for trend in self.trends)

    @property
    def checks(self) -> list[Check]:
        checks = [Check.of(trend.series, "regression", "bad", " is worse than before") for trend in self.worse]
        checks += [Check.of(series, "gap", "unknown", " has no value in the last run") for series in self.absences.gaps]
        checks += [
            Check.of(series, "gap", "unknown", " has no pair in the last run") for series in self.without_last_pair
        ]
        doubt = self.absences.doubt if self.trends else "nothing has a value"
        return [*checks, Check("last run", "unknown" if doubt else "passed", doubt)]

    @property
    def exit_status(self) -> int:
        """A step that is open stays bad news, whatever the last run lacks."""
        return exit_status(self.checks, bad_beats_unknown=True)
