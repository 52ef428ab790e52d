"""The verdict of many comparisons in plain words: what is worse than what, and where."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from clusterbench.config.units import kind_of
from clusterbench.stats.changes import Change, Verdict, by_concern
from clusterbench.wording import counted, labelled, percent, some

MOST_PLACES = 2
ORDER: Sequence[Verdict] = ("worse", "better", "inconclusive", "same")
LARGE = 1.5  # from this ratio on, "times" reads better than a percentage
NO_NAMES = {"true", "false", "yes", "no", "on", "off", "none", "auto", "default"}  # they need their parameter's


def comparison_verdict(changes: Sequence[Change], runs: tuple[str, str] | None = None) -> Iterator[str]:
    """What gates, and then any clear change in what does not. `runs` names BASE and NEW, where two are compared."""
    gating = [change for change in changes if change.gates]
    aside = [change for change in changes if change.changed and not change.gates]
    tally = Counter(change.verdict for change in gating)
    lead: Verdict = next((each for each in ORDER if tally[each]), "same")
    leading = [change for change in gating if change.verdict == lead] or changes
    variants = [runs[1]] if runs else _distinct(change.variant for change in leading)
    subject = runs[1] if runs else some(list(map(variant_name, variants)))
    baseline = runs[0] if runs else some(_distinct(variant_name(change.match.baseline) for change in leading))
    total = counted(len(gating or changes), "comparison")
    suite = len({change.series.benchmark for change in changes}) > 1

    if not gating:
        yield "No verdict, since no metric that could gate has values and a direction."
        yield f"{len(aside):,} of {total} of {subject} with {baseline} changed{_places(aside, suite, variants)}."
        return
    if len(gating) == 1 and None not in (gating[0].low, gating[0].change, gating[0].high):
        yield lone_verdict(gating[0], runs)
    elif lead == "same":
        effect = max(change.match.min_effect for change in gating)
        yield f"No change beyond {effect * 100:g}% in {total} of {subject} with {baseline}."
    elif lead == "inconclusive":
        yield (
            f"Inconclusive: {tally[lead]:,} of {total} of {subject} with {baseline} could neither show a change nor "
            f"rule one out{_places([each for each in leading if each.change is not None], suite, variants)}."
        )
    else:
        verb, places = "is" if len(variants) == 1 else "are", _places(leading, suite, variants)
        yield f"{subject} {verb} {lead} than {baseline} in {tally[lead]:,} of {total}{places}."
        if rest := [f"{tally[each]:,} {each}" for each in ORDER if tally[each] and each != lead]:
            yield f"The rest: {', '.join(rest)}."
    yield from _explained(gating, suite, variants)
    moved = sorted({change.series.metric.name for change in aside if change.verdict != "better"})
    if moved and lead != "worse":
        yield f"Also {some(moved)} changed, which does not gate."


def lone_verdict(change: Change, runs: tuple[str, str] | None = None) -> str:
    """Of a change that has an interval, as in `gzip takes 3.7 times as long as zstd (3.0 to 4.4; 7 pairs).`"""
    assert change.low is not None and change.high is not None and change.change is not None
    base, new = runs or (variant_name(change.match.baseline), variant_name(change.variant))
    metric, samples = change.series.metric.name, counted(len(change.match.new), "sample" if runs else "pair")
    spread = f"({percent(change.low)} to {percent(change.high)}; {samples})"
    if change.verdict == "same":
        return f"No change beyond {change.match.min_effect * 100:g}% between {base} and {new} {spread}."
    if change.verdict == "inconclusive":
        return f"Inconclusive: {new} against {base}, {metric} {percent(change.change)} {spread}."
    ratios = [1 + each for each in (change.change, change.low, change.high)]
    if metric != "seconds":
        spread = f"({ratios[1]:,.1f} to {ratios[2]:,.1f}; {samples})" if ratios[0] >= LARGE else spread
        return f"{new} is {change.verdict} than {base}: {_size(change)} {spread}."
    if 1 / LARGE < ratios[0] < LARGE or min(ratios) <= 0:
        longer = "longer" if change.change > 0 else "less time"
        return f"{new} takes {abs(change.change):.1%} {longer} than {base} {spread}."
    if change.change < 0:
        base, new, ratios = new, base, [1 / ratios[0], 1 / ratios[2], 1 / ratios[1]]
    ratio, low, high = (f"{each:,.1f}" for each in ratios)
    return f"{new} takes {ratio} times as long as {base} ({low} to {high}; {samples})."


def variant_name(variant: str) -> str:
    """`tool=gzip` is `gzip`, but `level=6` stays."""
    value = variant.partition("=")[2]
    is_name = len(value) > 1 and (value[0].isalpha() or value.startswith(("./", "/"))) and value.lower() not in NO_NAMES
    return value if is_name or variant.startswith("command=") else variant


def _size(change: Change) -> str:
    metric = change.series.metric
    if change.change is not None and 1 + change.change >= LARGE:
        return f"{metric.name} {1 + change.change:,.1f} times as {'long' if kind_of(metric.unit) == 'time' else 'high'}"
    return f"{metric.name} {percent(change.change) or 'moved from zero'}"


def _explained(changes: Sequence[Change], suite: bool, variants: Sequence[str]) -> Iterator[str]:
    """The significant changes that are no verdict, with the way to get one."""
    if rounded := [each for each in changes if each.explained_by == "rounding"]:
        yield f"Rounding alone could explain{_places(rounded, suite, variants)}; print more digits."
    if any(each.explained_by == "bound" for each in changes):
        yield "A capacity at the top of its range may be any higher one; give higher loads."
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
        return f"{_size(change)} at {where}" if where else _size(change)

    return f": {some([place(each) for each in sorted(changes, key=by_concern)], MOST_PLACES)}" if changes else ""
