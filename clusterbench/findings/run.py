"""All that can be said about one run, down to a sentence and an exit status."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from clusterbench.analysis.comparison_headline import comparison_verdict
from clusterbench.analysis.failures import Failure, broken_nodes, failures, retried, shortfall
from clusterbench.analysis.references import ReferenceCheck, check_references, references_verdict
from clusterbench.analysis.reuse import reuse_verdict
from clusterbench.questions.bisect.headline import bisection_verdict
from clusterbench.questions.bisect.votes import BisectionResult, bisect
from clusterbench.questions.fabric.blind_spots import fabric_warnings
from clusterbench.questions.fabric.verdicts import Fabric, fabric_verdict, judge_fabrics, node_verdicts
from clusterbench.questions.nodes.verdicts import NodeVerdict, judge_nodes, node_verdict, node_warnings, worst_of_each
from clusterbench.questions.tune.winners import SearchResult, search_results, search_verdict
from clusterbench.run_results.model import RunResults
from clusterbench.rundir.index import Benchmark
from clusterbench.stats.changes import (
    Change,
    FailOn,
    comparison_warnings,
    fail,
    pair_up,
)
from clusterbench.stats.influences import Ranking, rank, ranking_verdict
from clusterbench.stats.node_scores import Score, hardware, score_nodes
from clusterbench.stats.scaling import Scaling, scaling_studies, scaling_verdict
from clusterbench.stats.series import Series, gather
from clusterbench.stats.stopping import Savings, savings, stopping_verdict
from clusterbench.stats.summaries import (
    MissedLimit,
    Summary,
    limits_verdict,
    missed_limits,
    summarise,
    summary_verdict,
)
from clusterbench.wording import counted, hostlist, natural, some


@dataclass(frozen=True)
class Findings:
    collected: RunResults
    fail_on: FailOn
    summaries: Sequence[Summary]
    missed_limits: Sequence[MissedLimit]
    references: Sequence[ReferenceCheck]  # the worst first
    comparisons: Sequence[Change]
    scores: Sequence[Score]
    nodes: Sequence[NodeVerdict]
    scaling: Sequence[Scaling]
    failures: Sequence[Failure]
    retried: Sequence[Failure]
    suspects: Sequence[str]  # nodes to exclude
    warnings: Sequence[str]
    searches: Sequence[SearchResult] = ()
    stopping: Sequence[Savings] = ()  # of each benchmark with `repeats: auto`
    bisection: BisectionResult | None = None
    fabrics: Sequence[Fabric] = ()  # of each benchmark with `each_pair`

    @cached_property
    def exit_status(self) -> int:
        if self.bisection:  # it steps around the commits that fail, and a change is what it is asked to find
            return 0 if self.bisection.is_finished and self.bisection.ends else 1
        if self.failures or self.is_all_invalid or self.collected.is_open:
            return 1
        if not all(search.summary for search in self.searches) or any(fabric.unconfirmed for fabric in self.fabrics):
            return 1
        if any(each.lacks_unit for each in self.references):
            return 1
        if any(fabric.culprits for fabric in self.fabrics):
            return 3
        regressed = fail(self.comparisons, self.fail_on) or self.missed_references
        return 3 if regressed or self.missed_limits or any(node.verdict == "slow" for node in self.nodes) else 0

    @cached_property
    def missed_references(self) -> list[ReferenceCheck]:
        return [each for each in self.references if each.is_missed]

    @cached_property
    def invalid(self) -> int:
        return sum(each.status == "invalid" for each in self.collected.measurements)

    @property
    def is_all_invalid(self) -> bool:
        return self.invalid == len(self.collected.measurements) > 0

    @cached_property
    def rankings(self) -> dict[tuple[str, str], Ranking]:
        return rank(self.collected, self.summaries)

    @cached_property
    def verdict(self) -> str:
        answer = bisection_verdict(self.bisection) if self.bisection else _sentences(self)
        return " ".join([*answer, *reuse_verdict(self.collected)])


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """For work that makes many small objects and few cycles. Looking for those takes most of a large run's time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.freeze()  # this and the next make the new objects count as old, or all would be searched at once
            gc.unfreeze()
            gc.enable()


@without_cycle_collection()
def analyse(collected: RunResults, fail_on: FailOn = "worse") -> Findings:
    series = gather(collected.measurements)
    on_each_node = collected.on_each_node
    stoppings = {each.name: each.stopping for each in collected.benchmarks}
    summaries = [summarise(each, each.benchmark in on_each_node, stoppings.get(each.benchmark)) for each in series]
    searches = search_results(collected)
    # A search is meant to try bad points, so only its winners are held to the limits and references.
    searched = {search.benchmark for search in searches}
    held = [each for each in series if each.benchmark not in searched]
    held += [search.summary.series for search in searches if search.summary]
    limits = missed_limits(held)
    references, reference_warnings = check_references(collected, held)
    comparisons = compare_variants(collected.benchmarks, series)
    fleet = replace(collected, measurements=[each for each in collected.measurements if each.benchmark in on_each_node])
    scores = score_nodes([each for each in series if each.benchmark in on_each_node], collected.nodes)
    by_themselves = (
        judge_nodes(fleet, scores, [each for each in limits if each.series.benchmark in on_each_node], references)
        if on_each_node
        else []
    )
    fabrics = judge_fabrics(collected)
    nodes = worst_of_each([*by_themselves, *(verdict for fabric in fabrics for verdict in node_verdicts(fabric))])
    scaling = scaling_studies(collected.benchmarks, summaries)
    passed_on_retry = retried(collected)
    suspects = broken_nodes(collected, passed_on_retry) | {each.node for each in nodes if each.suspect}
    warnings = [
        *collected.warnings,
        *reference_warnings,
        *comparison_warnings(comparisons, paired=True),
        *(node_warnings(fleet, scores, by_themselves) if by_themselves else ()),
        *(warning for fabric in fabrics for warning in fabric_warnings(fabric, collected.nodes)),
        *_mixed_hardware(collected),
        *_moving_problem(scaling),
        *_without_valid_points(collected),
    ]
    return Findings(
        collected=collected,
        fail_on=fail_on,
        summaries=summaries,
        missed_limits=limits,
        references=references,
        comparisons=comparisons,
        scores=scores,
        nodes=nodes,
        scaling=scaling,
        failures=failures(collected),
        retried=passed_on_retry,
        suspects=sorted(suspects, key=natural),
        warnings=list(dict.fromkeys(warnings)),
        searches=searches,
        bisection=next(
            (bisect(each.bisection, collected.measurements) for each in collected.benchmarks if each.bisection), None
        ),
        stopping=[savings(each, summaries, comparisons) for each in collected.benchmarks if each.stopping],
        fabrics=fabrics,
    )


def compare_variants(benchmarks: Sequence[Benchmark], series: Sequence[Series]) -> list[Change]:
    if not (matches := pair_up(benchmarks, series)):
        return []
    from clusterbench.stats.verdicts import judge  # scipy takes longer to import than a small run takes

    return judge(matches, paired=True)


def _mixed_hardware(collected: RunResults) -> Iterator[str]:
    used = {each.node for each in collected.measurements if each.values}
    kinds = sorted({hardware(node) for name, node in collected.nodes.items() if name in used})
    if len(kinds) > 1:
        advice = (
            "nodes are compared with their like, but the summary pools them all"
            if collected.each_node or any(each.pairing for each in collected.benchmarks)
            else "a difference between points may be one between nodes; choose like nodes with 'slurm.nodelist'"
        )
        yield f"the run mixes {len(kinds)} kinds of hardware ({some([f'[{kind}]' for kind in kinds])}): {advice}"


def _without_valid_points(collected: RunResults) -> Iterator[str]:
    valid = {each.benchmark for each in collected.measurements if each.status != "invalid"}
    if valid and (names := [each.name for each in collected.benchmarks if each.name not in valid]):
        yield f"every measurement of {some(names)} is invalid; check that `invalid` does not match too much"


def _moving_problem(scaling: Sequence[Scaling]) -> Iterator[str]:
    for study in scaling:
        if study.followers and not study.kind:
            yield (
                f"{study.steps[0].summary.series.benchmark}: {some(study.followers)} changed with the cores; "
                "if the work grew too, say `scaling: weak`"
            )


def _sentences(findings: Findings) -> Iterator[str]:
    collected = findings.collected
    total = len(collected.measurements) - findings.invalid
    noun = "task" if collected.logic else "measurement"
    if collected.partial:
        yield "Partial results: the run is still in progress."
    elif collected.is_open:
        yield "Incomplete: steering has not finished; `clusterbench run` goes on with it."
    yield from search_verdict(findings.searches)
    if findings.nodes and (collected.each_node or any(each.verdict != "ok" for each in findings.nodes)):
        yield node_verdict(findings.nodes)
    yield from (fabric_verdict(fabric, collected.is_suite) for fabric in findings.fabrics)
    if findings.failures:
        passed = total - sum(len(failure.measurements) for failure in findings.failures)
        yield f"Incomplete: {passed:,} of {counted(total, noun)} succeeded; {shortfall(collected)}."
    if findings.comparisons:
        yield comparison_verdict(findings.comparisons)
    if findings.missed_limits:
        yield limits_verdict(findings.missed_limits)
    if not (findings.comparisons or findings.nodes or findings.searches):
        declared = [study for study in findings.scaling if study.kind]
        if findings.rankings and not declared:
            yield ranking_verdict(next(iter(findings.rankings.values())), collected.is_suite, findings.missed_limits)
        if findings.exit_status == 0 and total:
            yield f"The one {noun} succeeded." if total == 1 else f"All {total:,} {noun}s succeeded."
        if findings.exit_status == 0 and not collected.logic and (declared or not findings.rankings):
            yield scaling_verdict(declared) if declared else summary_verdict(findings.summaries)
    if findings.stopping and not collected.is_open:
        yield from stopping_verdict(findings.stopping)
    if findings.references:
        yield references_verdict(findings.references)
    if collected.logic:
        sizes = sum(len(output.best) for output in collected.logic)
        yield f"Merged {counted(sizes, 'size')} into {counted(len(collected.logic), 'logic file')}."
    if findings.is_all_invalid:
        yield f"Nothing is valid: `invalid` matches the failure of each of {counted(findings.invalid, noun)}."
    elif findings.invalid:
        verb = "is" if findings.invalid == 1 else "are"
        yield f"Another {findings.invalid:,} failed as expected, and {verb} invalid."
    if findings.retried:
        again = len({id(each) for failure in findings.retried for each in failure.measurements})
        yield f"{again:,} passed only on retry."
    if unnamed := set(findings.suspects) - {each.node for each in findings.nodes if each.suspect}:
        yield f"Could not measure on {hostlist(unnamed)}."
    if collected.slot_faults:
        yield f"Could not measure in {some(sorted(collected.slot_faults, key=natural), 8)}."
