"""junit.xml: a test suite for each benchmark and a test case for each point, for GitLab, Jenkins and their like."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from clusterbench.analysis.failures import STATUS_WORDS
from clusterbench.findings.run import Findings
from clusterbench.report.formats.templates import template
from clusterbench.report.outline import last_lines, printable
from clusterbench.run_results.model import Measurement, brief, label
from clusterbench.stats.series import PointKey, Series, by_point, point_key
from clusterbench.wording import hostlist, labelled, percent

MOST_LINES = 20  # of a case's problems, and of a log


class Problem(NamedTuple):
    kind: str
    text: str
    log: str = ""


class CaseResult(NamedTuple):
    """Of a case that has not passed."""

    element: Literal["failure", "error", "skipped"]
    message: str
    kind: str = ""
    text: str = ""  # GitLab shows this, and not the message


class Case(NamedTuple):
    measurements: list[Measurement]  # none for the case that stands for the whole run
    outcome: CaseResult | None


class Suite:
    """What the template shows of one benchmark."""

    def __init__(self, benchmark: str, cases: Sequence[Case]) -> None:
        measurements = [each for case in cases for each in case.measurements]
        started = min((each.counted.started for each in measurements if each.counted), default=0)
        self.name, self.time = printable(benchmark), _time(measurements)
        self.started = f"{datetime.fromtimestamp(started, UTC):%Y-%m-%dT%H:%M:%S}"
        self.nodes = printable(hostlist({node for each in measurements for node in each.nodes}))
        self.outcomes = Counter(case.outcome and case.outcome.element for case in cases)
        self.cases = ((_name(own), _time(own), outcome) for own, outcome in cases)  # worded only as they are written


def write_junit(path: Path, findings: Findings) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(
            template("junit.xml").generate(
                suites=[Suite(benchmark, cases) for benchmark, cases in _cases(findings).items()],
                package=findings.collected.name,
                labels=findings.collected.labels,
                verdict=findings.verdict,
                warnings=findings.warnings[:MOST_LINES],
            )
        )


def _cases(findings: Findings) -> dict[str, list[Case]]:
    """By benchmark."""
    of_points: dict[PointKey, list[Problem]] = defaultdict(list)
    for series, problem in _bad_results(findings):
        of_points[point_key(series)].append(problem)
    of_benchmarks: dict[str, list[Problem]] = defaultdict(list)
    for benchmark, problem in _bad_hardware(findings):
        of_benchmarks[benchmark].append(problem)
    cases, is_any_red = defaultdict(list), False
    for key, own in by_point(findings.collected.measurements).items():
        benchmark = own[0].benchmark
        problems = [*(_failures(own) if findings.failures else ()), *of_points.get(key, ()), *of_benchmarks[benchmark]]
        is_red = bool(problems and findings.exit_status)  # a bisection passes although some of its commits fail
        cases[benchmark].append(Case(own, _bad_outcome(problems) if is_red else _skipped(own)))
        is_any_red |= is_red
    if findings.exit_status and not is_any_red:  # it is no one point's fault
        cases[findings.collected.name].append(Case([], _bad_outcome([Problem("verdict", findings.verdict)])))
    return cases


def _name(point: Sequence[Measurement]) -> str:
    return printable(labelled(point[0].parameters.items()) or point[0].benchmark) if point else "the whole run"


def _time(measurements: Sequence[Measurement]) -> str:
    return f"{sum([each.counted.seconds or 0 for each in measurements if each.counted]):.3f}"


def _skipped(point: Sequence[Measurement]) -> CaseResult | None:
    has_passed = any(each.status == "ok" for each in point)
    return None if has_passed else CaseResult("skipped", printable(point[0].reason, 1000))


def _bad_outcome(problems: Sequence[Problem]) -> CaseResult:
    """What was never measured is an error, since CI counts `skipped` as a pass."""
    texts = [printable(problem.text, 1000) for problem in problems]
    more = [f"and {len(texts) - MOST_LINES:,} more"] if len(texts) > MOST_LINES else []
    logs = [last_lines(problem.log, MOST_LINES) for problem in problems if problem.log][:1]
    return CaseResult(
        "error" if all(problem.kind == "missing" for problem in problems) else "failure",
        brief(texts),
        problems[0].kind,
        "\n".join([*texts[:MOST_LINES], *more, *logs]),
    )


def _failures(measurements: Sequence[Measurement]) -> Iterator[Problem]:
    causes = defaultdict(list)
    for each in measurements:
        if each.status in STATUS_WORDS:
            causes[each.status, each.reason].append(each)
    for (status, reason), own in causes.items():
        where = f" on {nodes}" if (nodes := hostlist(each.node for each in own if each.node)) else ""
        text = f"{len(own):,} of {len(measurements):,} {STATUS_WORDS[status]}{where}{f': {reason}' if reason else ''}"
        yield Problem(status, text, own[0].log_tail)


def _bad_results(findings: Findings) -> Iterator[tuple[Series, Problem]]:
    for change in findings.comparisons:
        if change.gates and change.verdict in ("worse", findings.fail_on):
            text = f"{_metric(change.series)} is {change.verdict} beside {change.match.baseline}"
            kind = "regression" if change.verdict == "worse" else change.verdict
            yield change.series, Problem(kind, ": ".join(filter(None, [text, percent(change.change), change.note])))
    for limit in findings.missed_limits:
        nodes = hostlist(node for source, _ in limit.misses for node in source.nodes)
        yield limit.series, Problem("missed limit", f"{_metric(limit.series)} on {nodes}: {limit.text}")
    for check in findings.missed_references:
        where = f" on {check.node}" if check.node else ""
        yield check.series, Problem("missed reference", f"{_metric(check.series)}{where}: {check.text}")


def _bad_hardware(findings: Findings) -> Iterator[tuple[str, Problem]]:
    """Each with the benchmark that shows it, all of whose points it fails."""
    for node in findings.nodes:
        if node.verdict == "slow" and node.worst and node.worst.slow:
            yield node.benchmark, Problem("slow node", f"{node.node}: {node.reason}")
    for fabric in findings.fabrics:
        for culprit in fabric.culprits:
            if culprit.kind == "link":
                yield fabric.benchmark, Problem("bad link", f"{culprit.name}: {culprit.reason}")


def _metric(series: Series) -> str:
    return label(series.metric.name, series.row)
