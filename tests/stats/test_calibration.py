"""How often the planner and the analysis together are right, on simulated nodes with 1% noise.

CALIBRATION_SCALE=10 runs ten times the trials; `pytest -s` prints the rates.
"""

import os
import random

import pytest

from clusterbench.config.load import load_config
from clusterbench.findings.run import analyse
from clusterbench.questions.nodes.strategy import Retests
from clusterbench.questions.question import SteeringStart
from clusterbench.run_results.model import Measurement, RunResults, Value
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.workloads.sweep.workload import SweepWorkload
from clusterbench.workloads.workload import SplitContext
from tests.analysis.runs import RATE

SCALE = int(os.environ.get("CALIBRATION_SCALE", "1"))
NOISE = 0.01
COMPARISON = f"params: {{build: [old, new], n: {list(range(20))}}}\ncompare: {{build: old}}\nrepeats: 10"
ACCEPTANCE = "params: {build: [old], n: [1, 2, 3, 4, 5]}\neach_node: true\nslots: %d"


class NoShipper:
    def files(self, settings):
        return "", []


@pytest.fixture
def plan(tmp_path):
    def plan(keys, seed=0, nodes=()):
        (tmp_path / "bench.yaml").write_text(f"command: run {{{{ build }}}} {{{{ n }}}}\n{keys}\n")
        config = load_config(tmp_path / "bench.yaml")
        context = SplitContext(NoShipper(), "slurm", dict.fromkeys(config.demands, Cluster(nodes, 1)), seed)
        return SweepWorkload().split(config, context).index

    return plan


def simulate(index, nodes, spread, generator, factor):
    """Each task goes to its own node, or to any. `factor` is the truth that the analysis should find."""
    speeds = {node: generator.gauss(1, spread) for node in nodes}
    names = index.benchmarks[0].parameters
    points = {point.id: dict(zip(names, point.values, strict=True)) for point in index.points}
    measurements = []
    for name, task in index.tasks.items():
        node, slot = task.node or generator.choice(nodes), task.slot or 0
        for group in task.groups:
            for position, key in enumerate(group.points):
                rate = speeds[node] * generator.gauss(1, NOISE) * factor(points[key], node, slot, position)
                where = group.repeat, name, group.key, "ok", "", node, slot
                measurements.append(Measurement(key, "bench", points[key], *where, [Value(RATE, rate)]))
    strategy = Retests([[point] for point in points.values()], SteeringStart(None, [], 0, dict))
    while index.recipes and (requests := strategy.next(measurements, 0)):
        for (point,), repeat, purpose, *_, (node, slot) in requests:
            rate = speeds[node] * generator.gauss(1, NOISE) * factor(point, node, slot, 0)
            where = repeat, "", "", "ok", "", node, slot
            measurements.append(Measurement("", "bench", point, *where, [Value(RATE, rate)], purpose=purpose))
    return analyse(RunResults("bench", index.benchmarks, measurements))


def share(what, outcomes):
    outcomes = list(outcomes)
    print(f"{what}: {sum(outcomes)} of {len(outcomes)}")
    return sum(outcomes) / len(outcomes)


def comparisons(plan, factor, trials=100):
    plans = [plan(COMPARISON, seed) for seed in range(10 * SCALE)]
    for seed in range(trials * SCALE):
        yield (
            simulate(plans[seed % len(plans)], list("abcdefgh"), 0.02, random.Random(seed), factor).answers["ab"].result
        )


def fleets(plan, size, slots, trials, factor):
    nodes = [f"n{number}" for number in range(size)]
    index = plan(ACCEPTANCE % slots, nodes=nodes)
    return (simulate(index, nodes, 0.01, random.Random(seed), factor) for seed in range(trials * SCALE))


def test_identical_variants_are_called_changed_in_at_most_5_percent_of_runs(plan):
    runs = comparisons(plan, lambda *_: 1)
    assert share("false alarms", (any(each.changed for each in run) for run in runs)) <= 0.05


def test_going_second_is_not_taken_for_a_difference(plan):
    runs = comparisons(plan, lambda point, node, slot, position: 1.05 if position else 1, trials=40)
    assert share("false alarms with a warm cache", (any(each.changed for each in run) for run in runs)) <= 0.05


def test_one_5_percent_change_among_20_is_found_in_at_least_95_percent_of_runs(plan):
    changed = {"build": "new", "n": "7"}
    runs = comparisons(plan, lambda point, *_: 0.95 if point == changed else 1)
    found = (any(each.verdict == "worse" and each.series.parameters == changed for each in run) for run in runs)
    assert share("changes found", found) >= 0.95


@pytest.mark.parametrize(("size", "trials"), [(8, 300), (64, 110), (500, 25)])
def test_a_healthy_fleet_has_a_node_accused_in_under_1_percent_of_runs(plan, size, trials):
    runs = fleets(plan, size, 1, trials, lambda *_: 1)
    assert share(f"accused among {size}", (bool(run.suspects) for run in runs)) < 0.01


@pytest.mark.parametrize(
    ("size", "slots", "trials"), [(8, 1, 100), (8, 8, 40), (64, 1, 20), (64, 2, 20), (500, 1, 4), (500, 2, 4)]
)
def test_a_node_or_one_slot_that_is_10_percent_slow_is_found_in_at_least_95_percent_of_runs(plan, size, slots, trials):
    slow = "n5", slots - 1
    runs = fleets(plan, size, slots, trials, lambda point, node, slot, _: 0.9 if (node, slot) == slow else 1)
    found = (
        any(each.verdict == "slow" and (each.node, each.slot) == slow for each in run.answers["nodes"].result)
        for run in runs
    )
    assert share(f"found among {size} with {slots} slots", found) >= 0.95
