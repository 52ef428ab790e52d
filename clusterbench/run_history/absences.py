"""The series that the latest runs lack: gaps, and those that have left the config."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from clusterbench.analysis.coverage import Coverage
from clusterbench.findings.run import searched_by
from clusterbench.questions.registry import questions_of
from clusterbench.run_history.runs import Run, Source
from clusterbench.run_history.tracks import Track
from clusterbench.stats.series import Series, can_fail_run


class Absences(NamedTuple):
    gaps: list[Series]  # that gate, and that the last run has tried in vain to measure
    dropped: list[Track]
    doubt: str  # why the last run is no evidence, whatever it lacks


def absences(tracks: Sequence[Track], runs: Sequence[Run], last: Source) -> Absences:
    """A series is asked for by the latest run that has its benchmark, or that has the name of its config."""
    read = cache(lambda source: source.read())

    @cache
    def coverage(source: Source) -> Coverage:
        questions = questions_of(read(source).benchmarks, read(source).measurements)
        return Coverage(
            read(source), (series for each in questions for series in each.series()), searched_by(questions)
        )

    later = [*((run.setting, run.source) for run in runs), (read(last), last)]
    of_config = {setting.name: place for place, (setting, _) in enumerate(later)}
    of_benchmark = {each.name: place for place, (setting, _) in enumerate(later) for each in setting.benchmarks}
    gaps, dropped = [], []
    for track in tracks:
        run = runs[track.runs[-1]]
        _, source = later[max(of_config[run.setting.name], of_benchmark[track.series.benchmark])]
        absence = source != run.source and coverage(source).absence(track.series, run.setting)
        if absence == "dropped":
            dropped.append(track)
        elif absence == "gap" and source == last and can_fail_run(track.series.metric):
            gaps.append(track.series)
    doubt = "has measured nothing" if last != runs[-1].source else "has not finished" if read(last).is_open else ""
    return Absences(gaps, dropped, doubt and f"the last run, {last.name}, {doubt}")
