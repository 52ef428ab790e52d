"""All that can be said about one run: the answers to its questions, its checks, its headline and its exit status."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from clusterbench.analysis.checks import Check, exit_status, limit_check, measurement_checks
from clusterbench.analysis.failures import STATUS_WORDS, Failure, broken_nodes, failures, retried, shortfall
from clusterbench.analysis.idle_references import judge_idle
from clusterbench.analysis.references import check_references, reference_warnings, references_verdict
from clusterbench.analysis.reuse import reuse_verdict
from clusterbench.findings.profile import profile_answer
from clusterbench.findings.tradeoff import tradeoff_answer
from clusterbench.garbage import without_cycle_collection
from clusterbench.node.format.plan import Placement
from clusterbench.questions.question import Answer, Evidence, Question
from clusterbench.questions.registry import QUESTIONS, questions_of
from clusterbench.report.points import Points
from clusterbench.run_results.model import Measurement, RunResults
from clusterbench.stats.changes import FailOn
from clusterbench.stats.node_scores import hardware
from clusterbench.stats.series import Series, gather, point_key
from clusterbench.stats.summaries import Summary, limits_verdict, missed_limits, summarise
from clusterbench.wording import counted, hostlist, natural, some
from clusterbench.workloads.registry import answer_of_workload

UNFINISHED = "steering has not finished; `clusterbench run` goes on with it"


@dataclass(frozen=True)
class Findings:
    evidence: Evidence
    checks: Sequence[Check]
    failures: Sequence[Failure]
    excused: Sequence[Failure]  # those that a question takes as evidence
    retried: Sequence[Failure]
    suspects: Sequence[str]  # nodes to exclude
    warnings: Sequence[str]
    idle_references: Sequence[Check]  # those that have tested nothing

    @property
    def collected(self) -> RunResults:
        return self.evidence.collected

    @property
    def answers(self) -> dict[str, Answer]:
        """By the name of each question."""
        return self.evidence.answers

    @cached_property
    def exit_status(self) -> int:
        return exit_status(self.checks)

    @cached_property
    def headline(self) -> list[str]:
        """The answer first, one thought to a sentence."""
        return list(_sentences(self))

    @property
    def verdict(self) -> str:
        return " ".join(self.headline)


@without_cycle_collection()
def analyse(collected: RunResults, fail_on: FailOn = "worse") -> Findings:
    questions = questions_of(collected.benchmarks, collected.measurements)
    series, summaries = list[Series](), list[Summary]()
    for question in questions:
        series += (own := question.series())
        summaries += summaries_of(question, gather(question.measurements) if question.chooses_points else own)
    limits = missed_limits(series)
    references, unmatched = check_references(collected, series)
    idle, idle_warnings = judge_idle(unmatched, collected, series)
    points = Points(collected.measurements, summaries)
    evidence = Evidence(collected, fail_on, series, summaries, limits, references, points, questions)
    makers = {name: kind.answer for name, kind in QUESTIONS.items()}
    makers |= {"": answer_of_workload, "tradeoff": tradeoff_answer, "profile": profile_answer}
    for name, answer_from in makers.items():
        if answer := answer_from(evidence):
            evidence.answers[name] = answer
    answers, passed_on_retry = evidence.answers.values(), retried(collected)
    checks = [*completeness(collected, questions), *(check for answer in answers for check in answer.checks)]
    checks += [*map(limit_check, limits), *(each.as_check() for each in references), *idle]
    warnings = [*collected.warnings, *idle_warnings, *reference_warnings(references)]
    warnings += [each for answer in answers for each in answer.warnings]
    warnings += [*_mixed_hardware(collected), *_without_valid_points(collected)]
    suspects = broken_nodes(collected, passed_on_retry).union(*(answer.suspects for answer in answers))
    return Findings(
        evidence=evidence,
        checks=checks,
        failures=failures(losses(questions)),
        excused=failures(each for each in losses(questions, are_excused=True) if each.has_failed),
        retried=passed_on_retry,
        suspects=sorted(suspects, key=natural),
        warnings=list(dict.fromkeys(warnings)),
        idle_references=idle,
    )


def summaries_of(question: Question, series: Sequence[Series]) -> list[Summary]:
    benchmark = question.benchmark
    return [summarise(each, benchmark.placement is Placement.NODE, benchmark.stopping) for each in series]


def searched_by(questions: Sequence[Question]) -> dict[str, tuple[str, ...]]:
    """By benchmark."""
    return {each.benchmark.name: each.searched for each in questions}


def losses(questions: Sequence[Question], are_excused: bool = False) -> Iterator[Measurement]:
    """The measurements that have failed or are missing, and that count against the run; or else those that do not."""
    for question in questions:
        lost = (each for each in question.measurements if each.status in STATUS_WORDS)
        yield from (each for each in lost if question.excuses(each) == are_excused)


def completeness(collected: RunResults, questions: Sequence[Question]) -> Iterator[Check]:
    """That all which was planned has been measured, and that something of it is valid."""
    for question in questions:
        if points := set(map(point_key, losses([question]))):
            yield from measurement_checks(each for each in question.measurements if point_key(each) in points)
    if collected.is_open:
        yield Check("unfinished", "unknown", UNFINISHED)
    if is_all_invalid(collected):
        yield Check("nothing valid", "unknown", "`invalid` matches the failure of every measurement")


def is_all_invalid(collected: RunResults) -> bool:
    return bool(collected.measurements) and all(each.status == "invalid" for each in collected.measurements)


def _mixed_hardware(collected: RunResults) -> Iterator[str]:
    used = {each.node for each in collected.measurements if each.values}
    kinds = sorted({hardware(node) for name, node in collected.nodes.items() if name in used})
    if len(kinds) > 1:
        advice = (
            "nodes are compared with their like, but the summary pools them all"
            if any(each.placement is not Placement.ANYWHERE for each in collected.benchmarks)
            else "a difference between points may be one between nodes; choose like nodes with 'slurm.nodelist'"
        )
        yield f"the run mixes {len(kinds)} kinds of hardware ({some([f'[{kind}]' for kind in kinds])}): {advice}"


def _without_valid_points(collected: RunResults) -> Iterator[str]:
    valid = {each.benchmark for each in collected.measurements if each.status != "invalid"}
    if valid and (names := [each.name for each in collected.benchmarks if each.name not in valid]):
        yield f"every measurement of {some(names)} is invalid; check that `invalid` does not match too much"


def _sentences(findings: Findings) -> Iterator[str]:
    collected, evidence, answers = findings.collected, findings.evidence, findings.answers.values()
    invalid, noun = sum(each.status == "invalid" for each in collected.measurements), collected.noun
    total = len(collected.measurements) - invalid
    if collected.partial:
        yield "Partial results: the run is still in progress."
    elif collected.is_open:
        yield f"Incomplete: {UNFINISHED}."
    if lost := [each for failure in findings.failures for each in failure.measurements]:
        passed = sum(each.status == "ok" for each in collected.measurements)
        yield f"Incomplete: {passed:,} of {counted(total, noun)} succeeded; {shortfall(lost)}."
    yield from (sentence for answer in answers if answer.is_verdict for sentence in answer.headline)
    if evidence.missed_limits:
        yield limits_verdict(evidence.missed_limits)
    yield from (sentence for answer in answers if not answer.is_verdict for sentence in answer.headline)
    if findings.exit_status == 0 and total and not any(answer.is_verdict for answer in answers):
        yield f"The one {noun} succeeded." if total == 1 else f"All {total:,} {noun}s succeeded."
    yield from (sentence for answer in answers for sentence in answer.remarks)
    yield from references_verdict(evidence.references, findings.idle_references)
    if not collected.measurements:
        yield "Nothing was measured."
    elif is_all_invalid(collected):
        yield f"Nothing is valid: `invalid` matches the failure of each of {counted(invalid, noun)}."
    elif invalid:
        yield f"Another {invalid:,} failed as expected, and {'is' if invalid == 1 else 'are'} invalid."
    if findings.retried:
        again = len({id(each) for failure in findings.retried for each in failure.measurements})
        yield f"{again:,} passed only on retry."
    if unnamed := set(findings.suspects).difference(*(answer.suspects for answer in answers)):
        yield f"Could not measure on {hostlist(unnamed)}."
    if collected.slot_faults:
        yield f"Could not measure in {some(sorted(collected.slot_faults, key=natural), 8)}."
    if collected.chosen:
        yield f"This is only part of the config, chosen with {collected.chosen}."
    yield from reuse_verdict(collected)
