"""From the sources to a history: its runs, their trends and a verdict."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from clusterbench.analysis.effects import configured_effect
from clusterbench.errors import ClusterbenchError
from clusterbench.run_history.absences import absences
from clusterbench.run_history.assessment import Assessment
from clusterbench.run_history.choosing import check_name, run_named
from clusterbench.run_history.cuts import ALPHA_OF_ALL, ALPHA_OF_ONE, RUNS_NEEDED
from clusterbench.run_history.headline import sentences
from clusterbench.run_history.runs import Run, Source, timeline
from clusterbench.run_history.signals import Signal, signal_of
from clusterbench.run_history.tracks import Track, tracks_of
from clusterbench.run_history.trends import Trend, relative, trend_of
from clusterbench.run_history.where import Where
from clusterbench.wording import some

MIN_EFFECT = 0.03  # above a comparison's, since nights differ by more than pairs do


class History(Assessment):
    @property
    def verdict(self) -> str:
        return " ".join(sentences(self))


def analyse_history(
    sources: Iterable[Source],
    accept: Sequence[str] = (),
    since: str | None = None,
    min_effect: float | None = None,
    where: Sequence[str] = (),
) -> History:
    """`min_effect` defaults to each metric's own in its latest config, or else to its benchmark's."""
    for flag, names in ("--accept", accept), ("--since", [since] if since else []):
        for name in names:
            check_name(flag, name)
    if not (everything := timeline(sources)).runs:
        raise ClusterbenchError("none of the sources has measured anything yet; wait for them, or give others")
    chosen = Where(where, everything)
    runs, subjects, unmeasured = own = everything.with_labels(chosen.has_run)
    chosen.require(runs, "run")
    last, warnings = own.last, []
    if empty := [each.source.name for each in unmeasured if each.source != last]:
        warnings.append(f"nothing was measured in {some(empty)}, which is left out")
    if since and (first := run_named(since, runs)) is None:
        warnings.append(f"--since {since} names none of these runs, so all of them count")
    elif since:
        runs = runs[first:]
    accepted = {name: run_named(name, runs) for name in accept}
    tracks = tracks_of(runs, subjects, chosen.has_series, warnings)
    chosen.require(tracks, "series")
    signals = [signal_of(track, warnings) for track in tracks]
    absent = absences(tracks, runs, last)
    dropped = set(absent.dropped)
    found = _trends(signals, runs, min_effect, [run for run in accepted.values() if run is not None], warnings)
    trends = [trend.retired() if trend.track in dropped else trend for trend in found]
    warnings += [*_idle_acceptances(accepted, trends), *_doubts(runs, signals)]
    trends.sort(key=lambda each: (not each.gates, -abs(each.loss), -abs(each.suspect), not each.shifts))
    return History(runs, trends, absent, list(dict.fromkeys(warnings)))


def _trends(
    signals: list[Signal], runs: list[Run], min_effect: float | None, accepted: list[int], warnings: list[str]
) -> Iterator[Trend]:
    latest = {each.name: position for position, run in enumerate(runs) for each in run.setting.benchmarks}
    effects = {name: configured_effect(runs[run].setting, name, MIN_EFFECT) for name, run in latest.items()}
    family = Counter(signal.gates for signal in signals)  # what cannot gate is corrected apart
    for signal in signals:
        benchmark, alpha = signal.series.benchmark, min(ALPHA_OF_ONE, ALPHA_OF_ALL / family[signal.gates])
        effect = signal.series.metric.effect_or(effects[benchmark]) if min_effect is None else min_effect
        trend = trend_of(signal, alpha, max(effect, _last_digit(signal.track)), accepted)
        moves = (abs(relative(before.last, after.first)) for before, after in pairwise(trend.levels))
        if signal.gates and not trend.shifts and max(moves, default=0) > effect:
            warnings.append(
                f"{signal.series.metric.name} has moved, but rounding alone could explain it; print more digits"
            )
        yield trend if signal.runs[-1] == latest[benchmark] else replace(trend, suspect=0)


def _last_digit(track: Track) -> float:
    """The loss that rounding alone could explain: from one printed digit better than the latest median, to that."""
    digit, median = 2 * track.series.rounding, abs(float(track.medians[-1]))
    before = median + digit if track.series.metric.better == "higher" else median - digit
    return digit / before * (1 + 1e-6) if before > 0 else 0


def _idle_acceptances(accepted: dict[str, int | None], trends: list[Trend]) -> Iterator[str]:
    shifts = [shift for trend in trends for shift in trend.shifts if shift.state == "accepted"]
    for name, run in accepted.items():
        if run is None:
            yield f"--accept {name} names none of these runs, and so accepts nothing"
        elif not any(shift.last_run_before < run <= shift.first_run_after for shift in shifts):
            yield f"--accept {name} accepts nothing: no step for the worse began at the first run with that label"


def _doubts(runs: list[Run], signals: list[Signal]) -> Iterator[str]:
    if aimless := sorted({each.series.metric.name for each in signals if each.series.metric.better is None}):
        yield f"{some(aimless)} cannot gate without a direction; set 'better: higher' or 'better: lower' on the metric"
    lone = [run.setting.name for run in runs if [each.name for each in run.setting.benchmarks] == [run.setting.name]]
    if len(names := list(dict.fromkeys(lone))) > 1:
        yield f"{some(names)} are followed apart; if they are one benchmark, give its configs the same `name`"
    gating = [signal for signal in signals if signal.gates]
    if 0 < (short := sum(len(signal.runs) < RUNS_NEEDED for signal in gating)) < len(gating):
        yield f"{short:,} of {len(gating):,} series have fewer than the {RUNS_NEEDED} runs in which a step could show"
