"""A verdict for each node of an `each_node` run: its worst benchmark and slot decide."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from clusterbench.analysis.references import ReferenceCheck
from clusterbench.questions.nodes.retests import Suspect
from clusterbench.questions.question import RETEST
from clusterbench.run_results.model import Labels, Measurement, RunResults
from clusterbench.stats.node_scores import FLOOR, Score, grouped, hardware
from clusterbench.stats.series import can_fail_run
from clusterbench.stats.summaries import MissedLimit
from clusterbench.wording import counted, hostlist, natural, some

ORDER = ("failed", "slow", "untested", "ok")


class NodeVerdict(NamedTuple):
    node: str
    verdict: Literal["ok", "slow", "failed", "untested"]
    worst: Score | None  # in the benchmark and slot that decided
    benchmark: str
    slot: int | None
    reason: str
    suspect: bool  # A failure that every node shares is the benchmark's, and accuses none.


def judge_nodes(
    collected: RunResults,
    scores: Sequence[Score],
    suspects: Sequence[Suspect],
    limits: Sequence[MissedLimit],
    references: Sequence[ReferenceCheck] = (),
) -> list[NodeVerdict]:
    measured: dict[str, list[Measurement]] = {node: [] for node in collected.faults}
    for measurement in collected.measurements:
        if measurement.node:
            measured.setdefault(measurement.node, []).append(measurement)
    scored = defaultdict(list)
    for score in sorted(scores, key=lambda score: (not score.slow, score.speed)):
        scored[score.node].append(score)
    misses = {
        check.node: (check.source, f"{check.series.metric.name}: {check.text}")
        for check in reversed(references)
        if check.verdict == "worse"
    }
    misses |= {
        source.node: (source, f"{limit.series.metric.name} {limit.describe(value)}")
        for limit in reversed(limits)
        for source, value in reversed(limit.misses)
    }
    hopeless = _failed_everywhere(collected.measurements)
    doubted = grouped(suspects, lambda each: each.score.node)
    return worst_of_each(
        _judge(
            node,
            measured[node],
            scored[node],
            doubted.get(node, []),
            misses.get(node),
            collected.faults.get(node),
            hopeless,
        )
        for node in measured
    )


def worst_of_each(verdicts: Iterable[NodeVerdict]) -> list[NodeVerdict]:
    """One verdict for each node, and the worst nodes first. The reasons of its others are kept."""
    by_node: dict[str, list[NodeVerdict]] = defaultdict(list)
    for verdict in sorted(verdicts, key=lambda each: (*_severity(each), natural(each.node))):
        by_node[verdict.node].append(verdict)
    return [
        own[0]._replace(
            reason="; ".join(dict.fromkeys(each.reason for each in own if each.reason)),
            suspect=any(each.suspect for each in own),
        )
        for own in by_node.values()
    ]


def _severity(verdict: NodeVerdict) -> tuple[int, float]:
    return ORDER.index(verdict.verdict), verdict.worst.speed if verdict.worst else 0


def _judge(
    node: str,
    measurements: list[Measurement],
    scores: list[Score],  # the worst first
    suspects: list[Suspect],
    miss: tuple[Measurement, str] | None,
    fault: str | None,
    hopeless: set[tuple[str, Labels]],
) -> NodeVerdict:
    failed = [each for each in measurements if each.has_failed]
    missing = [each for each in measurements if each.status == "missing" and each.purpose != RETEST]
    worst = scores[0] if scores else None
    lag = (
        f"{worst.benchmark} {worst.metric} is {-worst.speed:.1%} slower than on like hardware"
        if worst and worst.slow
        else ""
    )

    def decided_by(source: Measurement) -> tuple[Score | None, str, int | None]:
        own = (score for score in scores if (score.benchmark, score.slot) == (source.benchmark, source.slot))
        return next(own, None), source.benchmark, source.slot

    if failed:
        own = [each for each in failed if _point(each) not in hopeless]
        first = (own or failed)[0]
        reason = "; ".join(filter(None, [fault or first.reason or first.status, lag]))
        return NodeVerdict(node, "failed", *decided_by(first), reason, bool(own or lag or miss or fault))
    if fault:
        return NodeVerdict(node, "failed", None, "", None, fault, True)
    if worst and lag:
        return NodeVerdict(node, "slow", worst, worst.benchmark, worst.slot, lag, True)
    if miss:
        return NodeVerdict(node, "slow", *decided_by(miss[0]), miss[1], True)
    if missing:
        share = f"{len(missing):,} of {counted(len(measurements), 'measurement')} missing"
        return NodeVerdict(node, "untested", None, "", None, f"{share}: {missing[0].reason}".strip(": "), False)
    if doubt := next((each.score for each in suspects if each.outcome == "open"), None):
        return NodeVerdict(node, "untested", doubt, doubt.benchmark, doubt.slot, unconfirmed(doubt), False)
    benchmark, slot = (worst.benchmark, worst.slot) if worst else ("", None)
    return NodeVerdict(
        node, "ok", worst, benchmark, slot, "; ".join(_doubts(measurements, worst, bool(suspects))), False
    )


def unconfirmed(score: Score) -> str:
    return f"{score.benchmark} {score.metric} looked {-score.speed:.1%} slower, which retests have yet to confirm"


def _doubts(measurements: list[Measurement], worst: Score | None, was_suspect: bool) -> Iterator[str]:
    if was_suspect:
        yield "looked slow at first, but was cleared by retests"
    if worst is None:
        yield "speed not compared"
    elif worst.speed < -FLOOR:
        yield "behind, but within the spread among like nodes"
    if again := sum(
        attempt.status in ("failed", "timeout")
        for each in measurements
        if each.status == "ok"
        for attempt in each.attempts
    ):
        yield f"{counted(again, 'failure')} passed on retry"


def _point(measurement: Measurement) -> tuple[str, Labels]:
    return measurement.benchmark, tuple(measurement.parameters.items())


def _failed_everywhere(measurements: Sequence[Measurement]) -> set[tuple[str, Labels]]:
    failed_on = defaultdict(set)
    for measurement in measurements:
        if measurement.has_failed:
            failed_on[_point(measurement)].add(measurement.node)
    widely = {point for point, nodes in failed_on.items() if len(nodes) > 1}
    return widely and widely - {_point(each) for each in measurements if each.status == "ok"}


def node_warnings(collected: RunResults, scores: Sequence[Score], verdicts: Sequence[NodeVerdict]) -> Iterator[str]:
    directed: dict[str, bool] = defaultdict(bool)
    for measurement in collected.measurements:
        if measurement.values and not directed[measurement.benchmark]:
            directed[measurement.benchmark] = any(can_fail_run(each.metric) for each in measurement.values)
    if aimless := [name for name, has_direction in directed.items() if not has_direction]:
        yield f"{some(aimless)} cannot gate or find a slow node; set 'better: higher' or 'better: lower' on a metric"
    compared = {score.node for score in scores if score.peers > 1}
    alone = [each.node for each in verdicts if each.verdict == "ok" and each.node not in compared]
    if alone and any(directed.values()):
        kinds = sorted({hardware(collected.nodes.get(node)) for node in alone})
        yield f"no other node has the hardware of {hostlist(alone)} ({some(kinds)}), so none could be compared with it"
    if behind := [each.node for each in verdicts if each.verdict == "ok" and each.worst and each.worst.speed < -FLOOR]:
        yield (
            f"{hostlist(behind)}: over {FLOOR:.0%} behind, but like nodes vary too much to call that slow; "
            "raise 'repeats' to tell noise from a fault"
        )


def node_verdict(verdicts: Sequence[NodeVerdict]) -> str:
    total = counted(len(verdicts), "node")
    parts = []
    for kind in ORDER[:-1]:
        if nodes := [each for each in verdicts if each.verdict == kind]:
            names = hostlist(each.node for each in nodes)
            parts.append(f"{len(nodes):,} {kind}" + (f" ({names})" if len(names) <= 60 else ""))
    if parts:
        return f"Of {total}: {', '.join(parts)}."
    compared = sum(each.worst is not None for each in verdicts)
    if compared == len(verdicts):
        return f"No slow node among {total}."
    return f"{total} passed, but the speed of {len(verdicts) - compared:,} could not be compared."


def doubt_verdict(doubts: Sequence[Score]) -> Iterator[str]:
    if doubts:
        yield f"{hostlist(each.node for each in doubts)} looked slow, but no node is accused without retests."
        yield "To make them, repeat the deploy, or use `clusterbench run`."
