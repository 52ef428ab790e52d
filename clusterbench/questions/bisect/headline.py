"""What a bisection has found, in words."""

from collections.abc import Iterator
from typing import Any

from clusterbench.questions.bisect.votes import BisectionResult
from clusterbench.run_results.model import label
from clusterbench.stats.changes import Change
from clusterbench.wording import counted, percent


def outcome(result: BisectionResult) -> str:
    """One word, for programs."""
    if not (result.is_finished and result.ends):
        return "failed" if result.is_finished else "unfinished"
    if not result.ends.changed:
        return "same" if result.ends.verdict == "same" else "inconclusive"
    return "unconfirmed" if not result.is_confirmed else "range" if result.culprit is None else "found"


def commit_name(result: BisectionResult, position: int) -> str:
    return f"{result.bisection.commits[position][:12]} ({result.bisection.subjects[position]})"


def bisection_verdict(result: BisectionResult) -> Iterator[str]:
    ends, kind, commits = result.ends, outcome(result), result.bisection.commits
    if kind == "unfinished":
        yield "The bisection has not finished; repeat `clusterbench bisect` to go on."
    elif not ends:
        yield "The ends could not be compared: both must build and run, and give the metric."
    elif kind == "same":
        yield f"No change: the ends are within {ends.match.min_effect * 100:g}% of each other, with {_size(ends)}."
    elif ends.explained_by == "rounding":
        yield f"Rounding alone could explain the change between the ends: {_size(ends)}; print more digits."
    elif kind == "inconclusive":
        yield f"No clear change between the ends in {counted(len(ends.match.new), 'pair')}: {_size(ends)}."
    else:
        first, last = result.suspects[0], result.suspects[-1]
        span = f"{commits[first - 1][:12]}..{commits[last][:12]}"
        test = _size(result.confirmation) if result.confirmation else "no pair that ran"
        if kind == "found":
            yield f"The culprit is {commit_name(result, last)}: against its parent, {test}."
        elif kind == "range":
            is_blocked = set(result.suspects[:-1]) <= set(result.broken)
            why = "all but the last do not build or run" if is_blocked else "the noise hides which"
            yield f"The change lies in the range {span}, of {counted(len(result.suspects), 'commit')}; {why}."
            yield f"Over that range, {test}."
        elif result.is_too_large:
            yield f"No commit explains the ends: {span} gave {test}, but later commits have undone part of that."
        else:
            yield f"No commit is confirmed, so the change may be gradual. The search led to {span}, which gave {test}."
        yield f"Between the ends, {_size(ends)}."
    if result.broken:
        yield f"{counted(len(result.broken), 'commit')} did not build or run, and had to be stepped around."


def _size(change: Change) -> str:
    name = label(change.series.metric.name, change.series.row)
    word = f", {change.verdict}" if change.verdict in ("better", "worse") else ""
    interval = f" (95% interval {percent(change.low)} to {percent(change.high)})" if change.low is not None else ""
    return f"{name} {percent(change.change) or 'moved from zero'}{word}{interval}"


def document(result: BisectionResult) -> dict[str, Any]:
    """bisect.json."""
    commits = result.bisection.commits

    def tested(change: Change | None) -> dict[str, Any] | None:
        if not change:
            return None
        sizes = {name: getattr(change, name) for name in ("change", "low", "high", "verdict")}
        return {
            "metric": change.series.metric.name,
            "row": dict(change.series.row),
            **sizes,
            "pairs": len(change.match.new),
        }

    return {
        "commit": None if result.culprit is None else commits[result.culprit],
        "outcome": outcome(result),
        "good": commits[0],
        "bad": commits[-1],
        "range": [commits[each] for each in result.suspects] if result.is_confirmed else [],
        "skipped": [commits[each] for each in result.broken],
        "ends": tested(result.ends),
        "confirmation": tested(result.confirmation),
        "votes": [{"commit": commits[commit], "change": change} for commit, change in result.votes],
    }
