"""Small builders of what a run collects."""

from dataclasses import replace
from itertools import count

from clusterbench.findings.run import analyse
from clusterbench.node.format.plan import Placement
from clusterbench.report.formats.json_file import write_json
from clusterbench.run_results.model import Attempt, Measurement, Metric, Node, RunResults, Value
from clusterbench.rundir.benchmark import Benchmark, Comparison

RATE = Metric("rate", "GB/s", "higher")
ASIDE_SECONDS = Metric("seconds", "s", "lower", is_primary=False)
XEON = Node("Xeon 8480", 112, "6.1.0")
_ids = count()


def attempt(status="ok", node="node1", reason="", slot=0, started=1.7e9, seconds=1.0):
    return Attempt(status, reason, node, slot, "7", started, seconds, int(status != "ok"), "Logs/task.log", (0, 9))


def measured(value, metric=RATE, *, benchmark="bench", repeat=0, node="node1", slot=0, group="", seconds=1.0, **point):
    """`value` may be a list of Values."""
    index = next(_ids)
    if metric.name == "seconds":
        values = [Value(metric, value)]
    else:
        values = [Value(ASIDE_SECONDS, seconds), *(value if isinstance(value, list) else [Value(metric, value)])]
    ran = attempt(node=node, slot=slot, started=1.7e9 + index, seconds=values[0].value)
    point = {name: str(spelling) for name, spelling in point.items()}
    return Measurement(
        f"m{index}", benchmark, point, repeat, f"t{index}", group, "ok", "", node, slot, values, [ran], ran
    )


def unmeasured(status="failed", reason="exit status 1", *, benchmark="bench", repeat=0, node="node1", log="", **point):
    attempts = [] if status == "missing" else [attempt(status, node, reason)]
    point = {name: str(spelling) for name, spelling in point.items()}
    return Measurement(
        f"m{next(_ids)}", benchmark, point, repeat, "t", "", status, reason, node, 0, (), attempts, log_tail=log
    )


def run(measurements, compare=None, scaling=(), kind=None, each_node=False, min_effect=0.02, **fields):
    names = {each.benchmark: tuple(each.parameters) for each in measurements}
    fields.setdefault("nodes", {each.node: XEON for each in measurements if each.node})
    asked = {"question": "nodes" if each_node else "ab" if compare else "" if "logic" in fields else "sweep"}
    asked |= {"min_effect": min_effect, "placement": Placement.NODE if each_node else Placement.ANYWHERE}
    asked["settings"] = {"retests": True} if each_node else {}
    benchmarks = [Benchmark(name, parameters, compare, scaling, kind, **asked) for name, parameters in names.items()]
    return RunResults(fields.pop("name", "bench"), benchmarks, measurements, **fields)


def with_retests(survey):
    """The first few nodes, and the last, give the same values again, as often as any verdict needs."""
    nodes = list(dict.fromkeys(each.node for each in survey))
    again = [each for each in survey if each.status == "ok" and each.node in (*nodes[:8], nodes[-1])]
    return [*survey, *(replace(each, repeat=100 + run, purpose="retest") for each in again for run in range(12))]


def repeats(values, metric=RATE, **where):
    return [measured(value, metric, repeat=repeat, **where) for repeat, value in enumerate(values)]


def pairs(base, new, metric=RATE, **point):
    return [*repeats(base, metric, build="old", **point), *repeats(new, metric, build="new", **point)]


def ab_run(measurements, min_effect=0.02):
    return run(measurements, Comparison("build", "old"), min_effect=min_effect)


def save(path, collected):
    """As its results.json."""
    findings = analyse(collected)
    write_json(path, collected, findings.verdict, findings.exit_status)
