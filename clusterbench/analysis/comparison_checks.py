"""What the verdicts of comparisons mean for the exit status."""

from collections.abc import Iterator, Sequence

from clusterbench.analysis.checks import Check
from clusterbench.stats.changes import Change, FailOn
from clusterbench.stats.checkpoints import CHECKPOINTS
from clusterbench.stats.power import repeats_needed, unpaired_repeats_needed
from clusterbench.wording import counted, percent

TOO_FEW = "too few samples"


def comparison_checks(changes: Sequence[Change], fail_on: FailOn, paired: bool) -> Iterator[Check]:
    gating = [change for change in changes if change.gates]
    for change in gating or (change for change in changes if not change.match.new):
        yield _check(change, fail_on, paired)
    if changes and not gating:
        why = "no metric that could gate has values and a direction"
        yield Check("inconclusive", "bad" if fail_on == "inconclusive" else "passed", why)


def too_few_sentence(checks: Sequence[Check]) -> Iterator[str]:
    if short := [check for check in checks if check.kind == TOO_FEW]:
        such = ":" if len(short) == 1 else ", such as:"
        yield f"No verdict is possible in {counted(len(short), 'comparison')}{such} {short[0].why}."


def _check(change: Change, fail_on: FailOn, paired: bool) -> Check:
    match = change.match
    why = ": ".join(
        filter(None, [f" is {change.verdict} beside {match.baseline}", percent(change.change), change.note])
    )
    if change.verdict == "worse":
        return Check.of(change.series, "regression", "bad", why)
    if change.verdict != "inconclusive":
        return Check.of(change.series, "comparison", "passed", "")
    needed = CHECKPOINTS[0] if match.stopping else (repeats_needed if paired else unpaired_repeats_needed)(1)
    if (samples := min(len(match.base), len(match.new))) < needed:
        has = f"at {change.variant} has {counted(samples, 'pair')}" if paired else f"has {counted(samples, 'sample')}"
        remedy = f"set `repeats` to {needed} or more" if samples == change.series.planned else "both sides must run"
        return Check.of(change.series, TOO_FEW, "unknown", f" {has} of the {needed} needed; {remedy}")
    is_bad = fail_on == "inconclusive" and not change.rules_out_regression
    return Check.of(change.series, "inconclusive", "bad" if is_bad else "passed", why)
