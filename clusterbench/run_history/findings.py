"""All that can be said about many runs, down to a sentence and an exit status."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from clusterbench.analysis.checks import Check, exit_status
from clusterbench.analysis.effects import configured_effect
from clusterbench.errors import ClusterbenchError
from clusterbench.run_history.absences import Absences, absences
from clusterbench.run_history.choosing import check_name, run_named
from clusterbench.run_history.cuts import SHORTEST
from clusterbench.run_history.runs import Run, Source, timeline
from clusterbench.run_history.tracks import Track, tracks_of
from clusterbench.run_history.trends import LevelChange, Trend, trend_of
from clusterbench.stats.series import can_fail_run
from clusterbench.wording import counted, percent, some

MIN_EFFECT = 0.03  # above a comparison's, since nights differ by more than pairs do
ALPHA_OF_ONE, ALPHA_OF_ALL = 0.01, 0.02
RUNS_NEEDED = 2 * SHORTEST  # for the clearest of steps, in one series


@dataclass(frozen=True)
class History:
    runs: Sequence[Run]  # the oldest first
    trends: Sequence[Trend]  # the worst first
    absences: Absences
    warnings: Sequence[str]

    @cached_property
    def shifts(self) -> list[LevelChange]:
        """Those that gate and are open come first, the largest ahead; then the others, the latest ahead."""

        def concern(shift: LevelChange) -> tuple[bool, int, float]:
            gates = can_fail_run(shift.series.metric)
            return not gates, -len(self.runs) if shift.state == "open" else -shift.first_run, -abs(shift.change)

        return sorted((shift for trend in self.trends for shift in trend.shifts), key=concern)

    @property
    def worse(self) -> list[Trend]:
        return [trend for trend in self.trends if trend.gates and trend.loss]

    @property
    def suspects(self) -> list[Trend]:
        own = (trend for trend in self.trends if trend.gates and trend.suspect)
        return sorted(own, key=lambda trend: -abs(trend.suspect))

    @property
    def can_tell(self) -> bool:
        return any(trend.gates and len(trend.track.runs) >= RUNS_NEEDED for trend in self.trends)

    @property
    def checks(self) -> list[Check]:
        checks = [Check.of(trend.series, "regression", "bad", " is worse than before") for trend in self.worse]
        checks += [Check.of(series, "gap", "unknown", " has no value in the last run") for series in self.absences.gaps]
        doubt = self.absences.doubt if self.trends else "nothing has a value"
        return [*checks, Check("last run", "unknown" if doubt else "passed", doubt)]

    @property
    def exit_status(self) -> int:
        """A step that is open stays bad news, whatever the last run lacks."""
        return exit_status(self.checks, bad_beats_unknown=True)

    @property
    def verdict(self) -> str:
        return " ".join(_sentences(self))


def analyse_history(
    sources: Iterable[Source], accept: Sequence[str] = (), since: str | None = None, min_effect: float | None = None
) -> History:
    """`min_effect` defaults to each benchmark's own in its latest config."""
    for flag, names in ("--accept", accept), ("--since", [since] if since else []):
        for name in names:
            check_name(flag, name)
    runs, subjects, last, warnings = timeline(sources)
    if not (runs and last):
        raise ClusterbenchError("none of the sources has measured anything yet; wait for them, or give others")
    if since and (first := run_named(since, runs)) is None:
        warnings.append(f"--since {since} names none of these runs, so all of them count")
    elif since:
        runs = runs[first:]
    accepted = {name: run_named(name, runs) for name in accept}
    tracks = tracks_of(runs, subjects, warnings)
    absent = absences(tracks, runs, last)
    dropped = set(absent.dropped)
    trends = [
        trend.retired() if trend.track in dropped else trend
        for trend in _trends(tracks, runs, min_effect, [run for run in accepted.values() if run is not None])
    ]
    warnings += [*_idle_acceptances(accepted, trends), *_doubts(runs, tracks)]
    trends.sort(key=lambda each: (not each.gates, -abs(each.loss), -abs(each.suspect), not each.shifts))
    return History(runs, trends, absent, list(dict.fromkeys(warnings)))


def _trends(tracks: list[Track], runs: list[Run], min_effect: float | None, accepted: list[int]) -> Iterator[Trend]:
    latest = {each.name: position for position, run in enumerate(runs) for each in run.setting.benchmarks}
    effects = {name: configured_effect(runs[run].setting, name, MIN_EFFECT) for name, run in latest.items()}
    family = Counter(can_fail_run(track.series.metric) for track in tracks)  # what cannot gate is corrected apart
    for track in tracks:
        benchmark, alpha = (
            track.series.benchmark,
            min(ALPHA_OF_ONE, ALPHA_OF_ALL / family[can_fail_run(track.series.metric)]),
        )
        trend = trend_of(track, alpha, effects[benchmark] if min_effect is None else min_effect, accepted)
        yield trend if track.runs[-1] == latest[benchmark] else replace(trend, suspect=0)


def _idle_acceptances(accepted: dict[str, int | None], trends: list[Trend]) -> Iterator[str]:
    shifts = [shift for trend in trends for shift in trend.shifts if shift.state == "accepted"]
    for name, run in accepted.items():
        if run is None:
            yield f"--accept {name} names none of these runs, and so accepts nothing"
        elif not any(shift.last_run_before < run <= shift.first_run_after for shift in shifts):
            yield f"--accept {name} accepts nothing: no step for the worse began at the first run with that label"


def _doubts(runs: list[Run], tracks: list[Track]) -> Iterator[str]:
    if aimless := sorted({track.series.metric.name for track in tracks if track.series.metric.better is None}):
        yield f"{some(aimless)} cannot gate without a direction; set 'better: higher' or 'better: lower' on the metric"
    lone = [run.setting.name for run in runs if [each.name for each in run.setting.benchmarks] == [run.setting.name]]
    if len(names := list(dict.fromkeys(lone))) > 1:
        yield f"{some(names)} are followed apart; if they are one benchmark, give its configs the same `name`"
    gating = [track for track in tracks if can_fail_run(track.series.metric)]
    if 0 < (short := sum(len(track.runs) < RUNS_NEEDED for track in gating)) < len(gating):
        yield f"{short:,} of {len(gating):,} series have fewer than the {RUNS_NEEDED} runs in which a step could show"


def size(change: float) -> str:
    return percent(change) if math.isfinite(change) else "up from zero" if change > 0 else "down from zero"


def _sentences(history: History) -> Iterator[str]:
    gating = [trend for trend in history.trends if trend.gates]
    scope = f"{len(gating):,} series over {counted(len(history.runs), 'run')}"
    if worse := history.worse:
        series = worse[0].series
        shifts = [shift for shift in worse[0].shifts if shift.state == "open"]
        since = f" since {history.runs[shifts[0].first_run].title}" if shifts else ""
        yield f"Worse than before in {len(worse):,} of {scope}."
        yield f"Largest: {series.metric.name} {size(worse[0].loss)} in {series.point}{since}."
    elif not history.trends:
        yield "Nothing to follow: no measurement of these runs has a value."
    elif not gating:
        yield "No verdict, since no metric that could gate has values and a direction."
    elif not history.can_tell:
        yield f"No verdict yet on {scope}: a step needs {RUNS_NEEDED} runs or more to show."
    else:
        accepted = sum(shift.state == "accepted" for trend in gating for shift in trend.shifts)
        aside = f", apart from {counted(accepted, 'accepted step')}" if accepted else ""
        yield f"No level is worse than an earlier one in {scope}{aside}."
    if suspects := history.suspects:
        series = suspects[0].series
        such = ":" if len(suspects) == 1 else ", such as"
        example = f"{series.metric.name} {size(suspects[0].suspect)} in {series.point}"
        yield f"The last run is a suspect in {len(suspects):,} series{such} {example}."
    if doubt := history.absences.doubt:
        yield f"Incomplete: {doubt}."
    elif lost := history.absences.gaps:
        names = some([f"{series.metric.name} in {series.point}" for series in lost])
        yield f"Incomplete: the last run has no value for {names}."
    if dropped := [track.series for track in history.absences.dropped if track.series.metric.is_primary]:
        yield f"No longer measured: {some([f'{series.metric.name} in {series.point}' for series in dropped])}."
