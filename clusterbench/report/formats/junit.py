"""junit.xml: a test suite for each benchmark and a test case for each point, for GitLab, Jenkins and their like."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from clusterbench.analysis.checks import Check
from clusterbench.report.formats.templates import template
from clusterbench.report.outline import last_lines
from clusterbench.run_results.model import Measurement, RunResults, brief
from clusterbench.stats.series import by_point
from clusterbench.wording import hostlist, labelled, printable

MOST_LINES = 20  # of a case's problems, and of a log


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


def write_junit(
    path: Path, collected: RunResults, checks: Sequence[Check], verdict: str, warnings: Sequence[str]
) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(
            template("junit.xml").generate(
                suites=[Suite(benchmark, cases) for benchmark, cases in _cases(collected, checks).items()],
                package=collected.name,
                labels=collected.labels,
                verdict=verdict,
                warnings=warnings[:MOST_LINES],
            )
        )


def _cases(collected: RunResults, checks: Sequence[Check]) -> dict[str, list[Case]]:
    """By benchmark. A check that has not passed fails each point that it concerns, or else a case of its own."""
    problems: dict[tuple[str, frozenset[tuple[str, str]]], list[Check]] = defaultdict(list)
    for check in (check for check in checks if check.outcome != "passed"):
        problems[check.benchmark, frozenset(check.parameters.items())].append(check)
    shapes = dict.fromkeys(frozenset(name for name, _ in labels) for _, labels in problems)
    cases, placed = defaultdict(list), set()
    for point in by_point(collected.measurements).values():
        benchmark, labels = point[0].benchmark, point[0].parameters.items()
        keys = dict.fromkeys((benchmark, frozenset(each for each in labels if each[0] in names)) for names in shapes)
        own = [check for key in keys for check in problems.get(key, ())]
        cases[benchmark].append(Case(point, _bad_outcome(own) if own else _skipped(point)))
        placed.update(problems.keys() & keys)
    if rest := [check for key, own in problems.items() if key not in placed for check in own]:
        cases[collected.name].append(Case([], _bad_outcome(rest)))
    return cases


def _name(point: Sequence[Measurement]) -> str:
    return printable(labelled(point[0].parameters.items()) or point[0].benchmark) if point else "the whole run"


def _time(measurements: Sequence[Measurement]) -> str:
    return f"{sum([each.counted.seconds or 0 for each in measurements if each.counted]):.3f}"


def _skipped(point: Sequence[Measurement]) -> CaseResult | None:
    has_passed = any(each.status == "ok" for each in point)
    return None if has_passed else CaseResult("skipped", printable(point[0].reason, 1000))


def _bad_outcome(problems: Sequence[Check]) -> CaseResult:
    """What was never measured is an error, since CI counts `skipped` as a pass."""
    texts = [printable(problem.why, 1000) for problem in problems]
    more = [f"and {len(texts) - MOST_LINES:,} more"] if len(texts) > MOST_LINES else []
    logs = [last_lines(problem.log, MOST_LINES) for problem in problems if problem.log][:1]
    return CaseResult(
        "error" if all(problem.kind == "missing" for problem in problems) else "failure",
        brief(texts),
        problems[0].kind,
        "\n".join([*texts[:MOST_LINES], *more, *logs]),
    )
