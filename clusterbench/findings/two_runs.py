"""One run against another: the same verdicts, unpaired, and all else that differed between them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from clusterbench.analysis.checks import Check, exit_status
from clusterbench.analysis.comparison_checks import comparison_checks, too_few_sentence
from clusterbench.analysis.comparison_headline import comparison_verdict
from clusterbench.analysis.coverage import Coverage
from clusterbench.analysis.effects import configured_effect
from clusterbench.analysis.failures import shortfall
from clusterbench.analysis.provenance import Difference, differences
from clusterbench.config.units import convert, kind_of
from clusterbench.findings.run import UNFINISHED, completeness, is_all_invalid, losses, searched_by
from clusterbench.questions.question import Question
from clusterbench.questions.registry import questions_of
from clusterbench.run_results.model import Labels, RunResults
from clusterbench.rundir.benchmark import MIN_EFFECT
from clusterbench.stats.changes import Change, FailOn, comparison_warnings
from clusterbench.stats.series import Series, can_fail_run, execution_of
from clusterbench.stats.summaries import MissedLimit, limits_verdict, missed_limits
from clusterbench.stats.unpaired import nodes_of, share_no_node, unpaired_matches
from clusterbench.stats.verdicts import judge
from clusterbench.wording import counted, hostlist, some

CONFOUNDED = "nodes are confounded with the change"

SeriesByKey = dict[tuple[str, Labels, str, str], Series]  # by benchmark, labels, metric and kind of unit


@dataclass(frozen=True)
class RunComparison:
    base: RunResults
    new: RunResults
    checks: Sequence[Check]
    comparisons: Sequence[Change]
    only_base: Sequence[Series]
    only_new: Sequence[Series]
    differences: Sequence[Difference]
    confounded: bool  # the nodes changed too
    warnings: Sequence[str]
    newly_missed: Sequence[MissedLimit]  # limits that NEW misses and BASE did not
    addresses: tuple[str, str] = ("", "")  # of BASE and NEW, as the user gave them

    @property
    def short_names(self) -> tuple[str, str]:
        """The addresses without the folders that both begin or end with."""
        base, new = (PurePath(address).parts for address in self.addresses)
        while min(len(base), len(new)) > 1 and base[-1] == new[-1]:
            base, new = base[:-1], new[:-1]
        while min(len(base), len(new)) > 1 and base[0] == new[0]:
            base, new = base[1:], new[1:]
        return ("BASE", "NEW") if base == new else (str(PurePath(*base)), str(PurePath(*new)))

    @property
    def exit_status(self) -> int:
        return exit_status(self.checks)

    @property
    def verdict(self) -> str:
        return " ".join(self.headline)

    @property
    def headline(self) -> list[str]:
        runs = dict(zip(self.short_names, (self.base, self.new), strict=True))
        sentences = [f"{name} is incomplete: {gaps}." for name, run in runs.items() if (gaps := _gaps(run))]
        if lost := [check.why for check in self.checks if check.kind == "gap"]:
            sentences.append(f"{self.short_names[1]} has no value for {some(lost)}.")
        if self.newly_missed:
            sentences.append(limits_verdict(self.newly_missed, "newly missed"))
        nothing = "Nothing to compare: the runs share no point and metric."
        sentences += comparison_verdict(self.comparisons, self.short_names) if self.comparisons else [nothing]
        sentences += too_few_sentence(self.checks)
        if self.confounded and not any(each.explained_by == "allowance" for each in self.comparisons):
            sentences.append("The nodes differ too, and may be the cause or hide one.")
        if self.comparisons and (alone := len(self.only_base) + len(self.only_new)):
            sentences.append(f"{counted(alone, 'result')} in only one run could not be compared.")
        return sentences


def contrast(
    base: RunResults, new: RunResults, fail_on: FailOn = "worse", min_effect: float | None = None
) -> RunComparison:
    """`min_effect` replaces each metric's and benchmark's own in NEW's config, and the allowance between two runs."""
    configured = {each.name: configured_effect(new, each.name, MIN_EFFECT) for each in new.benchmarks}
    # A lone benchmark is named after its config, which may have been copied or renamed.
    named = any(len(run.benchmarks) > 1 or run.chosen for run in (base, new))
    earlier, later = (questions_of(run.benchmarks, run.measurements) for run in (base, new))
    before, after = _index(earlier, named), _index(later, named)
    assumed = [] if base.has_printed_units else _assume_units(before, after)
    shared = [(_in_unit(before[key], series.metric.unit), series) for key, series in after.items() if key in before]
    effects = [
        now.metric.effect_or(configured[now.benchmark]) if min_effect is None else min_effect for _, now in shared
    ]
    changes = judge(unpaired_matches(shared, effects, with_allowance=min_effect is None), paired=False)
    confounding, only_base = list(_confounding(shared)), [series for key, series in before.items() if key not in after]
    checks = [
        *completeness(base, earlier),
        *completeness(new, later),
    ]
    checks += _gap_checks(
        only_base, base, Coverage(new, after.values(), searched_by(later)), None if named else new.benchmarks[0].name
    )
    checks += comparison_checks(changes, fail_on, paired=False) if changes else [Check("nothing shared", "unknown")]
    return RunComparison(
        base=base,
        new=new,
        checks=checks,
        comparisons=changes,
        only_base=only_base,
        only_new=[series for key, series in after.items() if key not in before],
        differences=list(differences(base, new)),
        confounded=bool(confounding),
        warnings=[
            *confounding,
            *assumed,
            *_reused(shared),
            *comparison_warnings(changes, paired=False),
        ],
        newly_missed=[
            missed
            for key, series in after.items()
            if key not in before or not missed_limits([before[key]])
            for missed in missed_limits([series])
        ],
    )


def _gaps(run: RunResults) -> str:
    lost = shortfall(losses(questions_of(run.benchmarks, run.measurements)))
    return ", ".join(filter(None, [lost, UNFINISHED * run.is_open, "nothing is valid" * is_all_invalid(run)]))


def _gap_checks(
    only_base: Sequence[Series], base: RunResults, coverage: Coverage, renamed_to: str | None
) -> Iterator[Check]:
    """For what gates and NEW still asks for, but has no value of."""
    for series in only_base:
        now = replace(series, benchmark=renamed_to or series.benchmark)
        if series.values and can_fail_run(series.metric) and coverage.absence(now, base, series.benchmark) == "gap":
            yield Check("gap", "unknown", f"{series.metric.name} in {now.point}")


def _index(questions: Sequence[Question], named: bool) -> SeriesByKey:
    """Values in units of different kinds, or with and without one, are not the same metric."""
    return {
        (
            series.benchmark if named else "",
            tuple(sorted(series.point_identity + series.row)),
            series.metric.name,
            kind_of(series.metric.unit),
        ): series
        for question in questions
        for series in question.series()
    }


def _assume_units(before: SeriesByKey, after: SeriesByKey) -> list[str]:
    """An earlier release's report lacks the units that were only printed. Give it NEW's, and return warnings."""
    warnings = {}
    for key, series in after.items():
        bare = (key[0], key[1], key[2], "")
        if key not in before and bare in before and bare not in after:
            before[key] = replace(before.pop(bare), metric=series.metric)
            warnings[series.metric.name] = series.metric.unit
    return [
        f"BASE is an older report without units, so its {name} is taken to be in {unit}"
        for name, unit in warnings.items()
    ]


def _in_unit(series: Series, unit: str) -> Series:
    rounding, *values = (convert(each, series.metric.unit, unit) for each in (series.rounding, *series.values))
    return replace(series, values=values, rounding=rounding)


def _confounding(shared: Sequence[tuple[Series, Series]]) -> Iterator[str]:
    before, after = nodes_of(shared)
    advice = "run both on the same nodes, or pair the variants in one run with 'compare:'"
    if before != after:
        yield f"{CONFOUNDED}: BASE ran on {hostlist(before)}, NEW on {hostlist(after)}; {advice}"
    elif apart := sum(map(share_no_node, shared)):
        yield f"{CONFOUNDED} in {counted(apart, 'comparison')} whose sides share no node; {advice}"


def _reused(shared: Sequence[tuple[Series, Series]]) -> Iterator[str]:
    def executions(series: Series) -> set[Hashable]:
        return {execution_of(each) for each in series.sources if each.counted}

    if reused := sum(not executions(then).isdisjoint(executions(now)) for then, now in shared):
        yield (
            f"in {counted(reused, 'comparison')} both runs hold the very same measurements, which cannot show a "
            "change; deploy NEW with --fresh"
        )
