"""The verdict of many comparisons in plain words: what is worse than what, and where."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from clusterbench.stats.changes import Change, Verdict, by_concern
from clusterbench.wording import counted, labelled, percent, some

MOST_PLACES = 2
ORDER: Sequence[Verdict] = ("worse", "better", "inconclusive", "same")


def comparison_verdict(changes: Sequence[Change], runs: tuple[str, str] | None = None) -> str:
    """What gates, and then any clear change in what does not. `runs` names BASE and NEW, where two are compared."""
    gating = [change for change in changes if change.gates]
    aside = [change for change in changes if change.changed and not change.gates]
    tally = Counter(change.verdict for change in gating)
    lead: Verdict = next((each for each in ORDER if tally[each]), "same")
    leading = [change for change in gating if change.verdict == lead] or changes
    variants = [runs[1]] if runs else _distinct(change.variant for change in leading)
    subject = some(variants)
    baseline = runs[0] if runs else some(_distinct(change.match.baseline for change in leading))
    total = counted(len(gating or changes), "comparison")
    suite = len({change.series.benchmark for change in changes}) > 1

    if not gating:
        return (
            f"No verdict, since no metric that could gate has values and a direction; {len(aside):,} of {total} of "
            f"{subject} with {baseline} changed{_places(aside, suite, variants)}."
        )
    if lead == "same":
        effect = max(change.match.min_effect for change in gating)
        told = f"No change beyond {effect * 100:g}% in {total} of {subject} with {baseline}."
    elif lead == "inconclusive":
        told = (
            f"Inconclusive: {tally[lead]:,} of {total} of {subject} with {baseline} could neither show a change nor "
            "rule one out."
        )
    else:
        verb = "is" if len(variants) == 1 else "are"
        told = f"{subject} {verb} {lead} than {baseline} in {tally[lead]:,} of {total}"
        told += f"{_places(leading, suite, variants)}."
        if rest := [f"{tally[each]:,} {each}" for each in ORDER if tally[each] and each != lead]:
            told += f" The rest: {', '.join(rest)}."
    told = " ".join([told, *_explained(gating, suite, variants)])
    moved = sorted({change.series.metric.name for change in aside if change.verdict != "better"})
    return f"{told} Also {some(moved)} changed, which does not gate." if moved and lead != "worse" else told


def _explained(changes: Sequence[Change], suite: bool, variants: Sequence[str]) -> Iterator[str]:
    """The significant changes that are no verdict, with the way to get one."""
    if rounded := [each for each in changes if each.explained_by == "rounding"]:
        yield f"Rounding alone could explain{_places(rounded, suite, variants)}; print more digits."
    if within := [each for each in changes if each.explained_by == "allowance"]:
        size, cause = max(each.match.allowance for each in within if each.match.allowance)
        places = _places(within, suite, variants)
        yield f"Runs {cause} differ by up to {size:.0%} by themselves, which could explain{places}."
        yield "To tell, measure both in pairs in one run, with `compare:` or `deploy --against`."


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _places(changes: Sequence[Change], suite: bool, variants: Sequence[str]) -> str:
    """The largest changes, as in `: rate -7.0% at n=64, rate -3.1% at n=128 and 4 more`."""

    def place(change: Change) -> str:
        series = change.series
        labels = [label for label in series.labels if [labelled([label])] != variants]
        where = " ".join(filter(None, [series.benchmark if suite else "", labelled(labels)]))
        size = percent(change.change) or "moved from zero"
        return f"{series.metric.name} {size} at {where}" if where else f"{series.metric.name} {size}"

    return f": {some([place(each) for each in sorted(changes, key=by_concern)], MOST_PLACES)}" if changes else ""
