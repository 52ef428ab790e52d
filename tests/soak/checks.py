"""A run's reports, held against its commands' ledger. Each check yields what is wrong."""

import csv
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations, product
from statistics import median
from typing import NamedTuple

from tests.soak.benchmarks import is_pinned
from tests.soak.ledger import Execution, Measurement, place_of, read_ledger

CHECKPOINTS = (7, 10, 14)  # the numbers of repeats at which `repeats: auto` may stop
TRIES = 2  # of a command that fails, with the default `retries`
OVERHEAD = 2  # seconds that a busy machine may add to a command, by starting its shell and noticing its end
ROUNDING = 0.01
GIVEN_UP = re.compile(r"(its worker or node died|its job was stopped) under it")


class Suspension(NamedTuple):
    job: str
    when: float  # a moment at which the job stood still
    nodes: tuple[str, ...] = ()


@dataclass
class Evidence:
    config: dict
    executions: dict[float, Execution]
    results: list[dict]  # the rows of the reports' tables
    summary: list[dict]
    best: list[dict]
    suspensions: list[Suspension] = field(default_factory=list)

    @classmethod
    def read(cls, config, ledger, report):
        tables = [_table(report / f"{name}.csv") for name in ("results", "summary", "best")]
        return cls(config, read_ledger(ledger, config), *tables)

    @property
    def passed(self):
        return [row for row in self.results if row["status"] == "ok"]

    def execution_of(self, row):
        return self.executions.get(float(row["took"])) if row["took"] else None


def _table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())) if path.exists() else []


def measurement_of(config, row):
    place = place_of(config, row["node_list"].split(","), row["slot"])
    return Measurement(int(row["n"]), int(row["variant"]), int(row["repeat"]), place)


def group_of(config, measurement):
    """What is measured back to back, and retried together, has one `n` and one repeat."""
    is_grouped = "compare" in config or "tune" in config
    return (measurement.n, measurement.repeat) if is_grouped else measurement


def lost(evidence):
    reported = {measurement_of(evidence.config, row) for row in evidence.results}
    executed = {execution.measurement for execution in evidence.executions.values()}
    for measurement in sorted((_least_planned(evidence.config, reported) | executed) - reported):
        yield f"{measurement} has no row"
    for row in evidence.results:
        if row["status"] != "ok" and not excuse(evidence, row):
            yield f"{measurement_of(evidence.config, row)} is {row['status']}: {row['reason']}"
    if tune := evidence.config.get("tune"):
        for n in evidence.config["params"]["n"]:
            tried = {measurement.variant for measurement in reported if measurement.n == n}
            if len(tried) < tune["budget"] or not any(row["n"] == str(n) and row["median"] for row in evidence.best):
                yield f"the search for n={n} is unfinished"


def _least_planned(config, reported):
    """What the config alone demands. Automatic repeats may go further, but leave no gap."""
    if "tune" in config:
        return set()
    planned = set()
    for point in product(config["params"]["n"], config["params"]["variant"]):
        reached = [measurement.repeat + 1 for measurement in reported if measurement[:2] == point]
        repeats = max([CHECKPOINTS[0], *reached]) if isinstance(config["repeats"], dict) else config["repeats"]
        planned.update(Measurement(*point, *rest) for rest in product(range(repeats), _places(config)))
    return planned


def _places(config):
    if not is_pinned(config):
        return {""}
    groups = combinations(config["slurm"]["nodelist"].split(","), 2 if "each_pair" in config else 1)
    return {place_of(config, nodes, slot) for nodes, slot in product(groups, range(config.get("slots", 1)))}


def excuse(evidence, row):
    """The documented reason why a row has no value, if the ledger bears it out; else None."""
    if row["status"] != "failed":
        return None
    config, measurement = evidence.config, measurement_of(evidence.config, row)
    group = [
        execution
        for execution in evidence.executions.values()
        if group_of(config, execution.measurement) == group_of(config, measurement)
    ]
    failures = [execution.measurement for execution in group if execution.outcome == "failed"]
    cut_offs = sum(execution.outcome == "cut off" for execution in group)
    if given_up := GIVEN_UP.match(row["reason"]):
        return f"given up, as {given_up[0]}" if cut_offs else None
    if measurement in failures and len(failures) >= TRIES:
        return "the command failed on each try"
    # A report shows the attempt that came closest, and not the one that gave up.
    return "the command failed, and its retry was given up" if measurement in failures and cut_offs > 1 else None


def invented(evidence):
    for row in evidence.results:
        if row["status"] != "ok" and not row["took"]:
            continue
        execution = evidence.execution_of(row)
        source = execution and (execution.measurement, execution.outcome, execution.worker.split("/")[0])
        expected = measurement_of(evidence.config, row), "passed", row["node"]
        if source != expected or execution.nodes != row["node_list"].split(","):
            yield f"{expected[0]} on {row['node_list']} reports {row['took']}, which is of {execution}"


def counted_twice(evidence):
    for measurement, rows in Counter(measurement_of(evidence.config, row) for row in evidence.results).items():
        if rows > 1:
            yield f"{measurement} has {rows} rows"
    values = defaultdict(list)
    for row in evidence.passed:
        if row.get("measured_for") != "retest":
            values[row["n"], row["variant"]].append(row)
    summaries = {(row["n"], row["variant"]): row for row in evidence.summary if row["metric"] == "took"}
    for point, rows in values.items():
        own = [float(row["took"]) for row in rows]
        row, is_auto = summaries.get(point), isinstance(evidence.config.get("repeats"), dict)
        used = own[: max((look for look in CHECKPOINTS if is_auto and look <= len(own)), default=None)]
        if "each_node" in evidence.config:  # each node counts once
            nodes = {row["node"] for row in rows}
            used = [median(float(row["took"]) for row in rows if row["node"] == node) for node in nodes]
        if not row or int(row["samples"]) != len(own) or abs(float(row["median"]) - median(used)) > 1e-6:
            yield f"the summary of {point} is not that of its {len(own)} values: {row}"


def split_groups(evidence):
    """A group's values must be those of successive executions of one worker, in the order of its first attempt."""
    groups = defaultdict(list)
    for row in evidence.passed:
        is_grouped = "compare" in evidence.config or row.get("measured_for") == "report"
        if is_grouped and (execution := evidence.execution_of(row)):
            groups[group_of(evidence.config, execution.measurement)].append(execution)
    for group, counted in groups.items():
        counted.sort(key=lambda execution: execution.began)
        members = [execution.measurement for execution in counted]
        own = [execution for execution in evidence.executions.values() if execution.worker == counted[0].worker]
        start = own.index(counted[0])
        order = list(dict.fromkeys(execution.measurement for execution in own if execution.measurement in members))
        if own[start : start + len(counted)] != counted or order != members:
            yield f"the variants of {group} come from different attempts: {counted}"


def spoilt_timings(evidence):
    for row, suspension in product(evidence.passed, evidence.suspensions):
        execution = evidence.execution_of(row)
        if not (execution and 0 < suspension.when - execution.began < float(row["seconds"])):
            continue
        # In a container the job is unknown, and another may have had the suspended one's node; but that one is on time.
        is_late = float(row["seconds"]) > float(evidence.config["env"]["PAUSE"]) + 0.5
        if execution.job == suspension.job if execution.job else is_late and execution.nodes[0] in suspension.nodes:
            yield f"the {row['seconds']} s of {execution.measurement} include a suspension"


def wrong_seconds(evidence):
    """`seconds` is the command's own time, or its longest rank's, without any wait before or after it."""
    for row in evidence.passed:
        execution = evidence.execution_of(row)
        if execution and not -ROUNDING < float(row["seconds"]) - execution.seconds < OVERHEAD:
            yield f"{execution.measurement} reports {row['seconds']} s, and took {execution.seconds:.3f} s"


OF_ANY_REPORT = (invented, counted_twice, split_groups, spoilt_timings, wrong_seconds)
OF_A_FINISHED_RUN = (lost, *OF_ANY_REPORT)


def violations(evidence, checks=OF_A_FINISHED_RUN):
    return [f"{check.__name__.replace('_', ' ')}: {text}" for check in checks for text in check(evidence)]
