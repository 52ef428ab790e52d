"""A history's verdict: the answer first, and then one thought to a sentence."""

import math
from collections.abc import Iterator, Sequence

from clusterbench.run_history.assessment import Assessment
from clusterbench.run_history.cuts import RUNS_NEEDED
from clusterbench.run_history.signals import Signal
from clusterbench.run_history.trends import ALLOWANCE, relative
from clusterbench.stats.series import Series
from clusterbench.wording import counted, percent, some


def size(change: float) -> str:
    return percent(change) if math.isfinite(change) else "up from zero" if change > 0 else "down from zero"


def described(signal: Signal, change: float) -> str:
    beside = " against its baseline" if signal.basis == "pairs" else ""
    return f"{signal.series.metric.name} {size(change)} in {signal.series.point}{beside}"


def sentences(history: Assessment) -> Iterator[str]:
    yield from _answer(history)
    yield from _gaps(history)
    if suspects := history.suspects:
        yield f"The last run is a suspect in {_examples([(each.signal, each.suspect) for each in suspects])}."
    if tolerated := history.tolerated:
        yield f"A small loss is tolerated in {_examples([(each.signal, each.change) for each in tolerated])}."
    yield from _without_pairs(history)
    yield from _baselines(history)
    dropped = [
        each.series for each in history.absences.dropped if each.series.metric.is_primary and not each.is_baseline
    ]
    if dropped:
        yield f"No longer measured: {_names(dropped)}."


def _answer(history: Assessment) -> Iterator[str]:
    gating = [trend for trend in history.trends if trend.gates]
    scope = f"{len(gating):,} series over {counted(len(history.runs), 'run')}"
    if worse := history.worse:
        shifts = [shift for shift in worse[0].shifts if shift.state == "open"]
        is_all = shifts and math.isclose(
            relative(shifts[0].before, worse[0].levels[-1].last), worse[0].loss, rel_tol=0.1
        )
        since = f"{'' if is_all else ', part of it'} since {history.runs[shifts[0].first_run].title}" if shifts else ""
        yield f"Worse than before in {len(worse):,} of {scope}."
        yield f"Largest: {described(worse[0].signal, worse[0].loss)}{since}."
    elif not history.trends:
        yield "Nothing to follow: no measurement of these runs has a value."
    elif all(trend.track.is_baseline for trend in history.trends):
        yield "No verdict, since these series are all of baselines."
    elif not gating:
        yield "No verdict, since no metric that could gate has values and a direction."
    elif not history.can_tell:
        yield f"No verdict yet on {scope}: a step needs {RUNS_NEEDED} runs or more to show."
    else:
        accepted = sum(shift.state == "accepted" for trend in gating for shift in trend.shifts)
        aside = f", apart from {counted(accepted, 'accepted step')}" if accepted else ""
        news = "No loss is large enough to fail" if history.tolerated else "No level is worse than an earlier one"
        yield f"{news} in {scope}{aside}."


def _gaps(history: Assessment) -> Iterator[str]:
    if doubt := history.absences.doubt:
        yield f"Incomplete: {doubt}."
    elif lost := history.absences.gaps:
        yield f"Incomplete: the last run has no value for {_names(lost)}."
    elif lost := history.without_last_pair:
        yield f"Incomplete: the last run has no complete pair for {_names(lost)}."


def _without_pairs(history: Assessment) -> Iterator[str]:
    bases = [trend.signal.basis for trend in history.trends if trend.gates]
    if unpaired := bases.count("medians"):
        which = f"In the {unpaired:,} series without pairs" if unpaired < len(bases) else "Without pairs"
        yield f"{which}, machine and code cannot be told apart."
        yield f"So only abrupt steps fail, and drifts beyond {ALLOWANCE:.0%}."


def _baselines(history: Assessment) -> Iterator[str]:
    if news := [each for each in history.shifts if each.series.metric.is_primary and history.is_of_machine(each)]:
        examples = _examples([(each.signal, each.change) for each in news])
        yield f"The baseline has moved in {examples}."
        yield "That is news about the machine, and fails nothing."
    if runs := set[int]().union(*history.replacements.values()):
        yield f"The baseline was last replaced at {history.runs[max(runs)].title}, and the levels carry on across that."


def _examples(changes: Sequence[tuple[Signal, float]]) -> str:
    count = len({signal for signal, _ in changes})
    return f"{count:,} series{':' if count == 1 else ', such as'} {described(*changes[0])}"


def _names(all_series: Sequence[Series]) -> str:
    return some([f"{series.metric.name} in {series.point}" for series in all_series])
