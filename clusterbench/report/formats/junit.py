"""junit.xml: a test suite for each benchmark and a test case for each point, for GitLab, Jenkins and their like."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from clusterbench.analysis.failures import STATUS_WORDS
from clusterbench.analysis.findings import Findings
from clusterbench.analysis.series import Series
from clusterbench.analysis.wording import hostlist, labelled, percent
from clusterbench.report.outline import last_lines, printable
from clusterbench.run_results.model import Labels, Measurement, brief, label

MOST_LINES = 20  # of a case's problems, and of a log

PointKey = tuple[str, Labels]


class Problem(NamedTuple):
    kind: str
    text: str
    log: str = ""


@dataclass(slots=True)
class Case:
    name: str
    measurements: list[Measurement] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    seconds: float = 0
    is_any_valid: bool = False

    def add(self, measurement: Measurement) -> None:
        self.measurements.append(measurement)
        self.is_any_valid |= measurement.status != "invalid"
        self.seconds += (measurement.counted and measurement.counted.seconds) or 0

    @property
    def outcome(self) -> str:
        """The element that says so. What was never measured is an error, since CI counts `skipped` as a pass."""
        if self.problems:
            return "error" if all(problem.kind == "missing" for problem in self.problems) else "failure"
        return "" if self.is_any_valid else "skipped"


def write_junit(path: Path, findings: Findings) -> None:
    root = Element("testsuites")
    for number, (benchmark, cases) in enumerate(_suites(findings).items()):
        root.append(_suite(number, printable(benchmark), cases, findings))
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _key(benchmark: str, parameters: Mapping[str, str]) -> PointKey:
    return benchmark, tuple(parameters.items())


def _suites(findings: Findings) -> dict[str, list[Case]]:
    cases: dict[PointKey, Case] = {}
    for each in findings.collected.measurements:
        if (key := _key(each.benchmark, each.parameters)) not in cases:
            cases[key] = Case(labelled(key[1]) or each.benchmark)
        cases[key].add(each)
    for case in cases.values() if findings.failures else ():
        case.problems += _failures(case.measurements)
    for series, problem in _bad_results(findings):
        cases[_key(series.benchmark, series.parameters)].problems.append(problem)
    suites: dict[str, list[Case]] = defaultdict(list)
    for (benchmark, _), case in cases.items():
        suites[benchmark].append(case)
    for node in findings.nodes:
        for case in suites[node.benchmark] if node.verdict == "slow" and node.worst and node.worst.slow else ():
            case.problems.append(Problem("slow node", f"{node.node}: {node.reason}"))
    for fabric in findings.fabrics:
        for case, link in product(suites[fabric.benchmark], (each for each in fabric.culprits if each.kind == "link")):
            case.problems.append(Problem("bad link", f"{link.name}: {link.reason}"))
    if findings.exit_status and not any(case.problems for case in cases.values()):  # it is no one point's fault
        suites[findings.collected.name].append(Case("the whole run", problems=[Problem("verdict", findings.verdict)]))
    return suites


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


def _metric(series: Series) -> str:
    return label(series.metric.name, series.row)


def _suite(number: int, name: str, cases: Sequence[Case], findings: Findings) -> Element:
    """It has every attribute and child that Ant's schema, the strictest, asks for."""
    collected, outcomes = findings.collected, [case.outcome for case in cases]
    measurements = [each for case in cases for each in case.measurements]
    started = min((each.counted.started for each in measurements if each.counted), default=0)
    suite = Element(
        "testsuite",
        id=str(number),
        name=name,
        package=printable(collected.name),
        tests=str(len(cases)),
        failures=str(outcomes.count("failure")),
        errors=str(outcomes.count("error")),
        skipped=str(outcomes.count("skipped")),
        time=f"{sum(case.seconds for case in cases):.3f}",
        timestamp=f"{datetime.fromtimestamp(started, UTC):%Y-%m-%dT%H:%M:%S}",
        hostname=printable(hostlist({node for each in measurements for node in each.nodes})) or "localhost",
    )
    properties = SubElement(suite, "properties")
    for key, value in collected.labels.items():
        SubElement(properties, "property", name=key, value=printable(value))
    suite.extend(_case(name, case) for case in cases)
    SubElement(suite, "system-out").text = printable(findings.verdict)
    SubElement(suite, "system-err").text = "\n".join(map(printable, findings.warnings[:MOST_LINES]))
    return suite


def _case(benchmark: str, case: Case) -> Element:
    element = Element("testcase", classname=benchmark, name=printable(case.name), time=f"{case.seconds:.3f}")
    if case.outcome == "skipped":
        SubElement(element, "skipped", message=printable(case.measurements[0].reason, 1000))
    elif case.outcome:
        texts = [printable(problem.text, 1000) for problem in case.problems]
        more = [f"and {len(texts) - MOST_LINES:,} more"] if len(texts) > MOST_LINES else []
        logs = [last_lines(problem.log, MOST_LINES) for problem in case.problems if problem.log][:1]
        outcome = SubElement(element, case.outcome, type=case.problems[0].kind, message=brief(texts))
        outcome.text = "\n".join([*texts[:MOST_LINES], *more, *logs])  # GitLab shows this, and not the message
    return element
