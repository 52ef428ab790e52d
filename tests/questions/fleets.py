"""A simulated fleet, measured through the real strategy and judged by the real analysis."""

import math
from dataclasses import dataclass, field, replace

from clusterbench.findings.run import analyse
from clusterbench.node.format.plan import Placement
from clusterbench.questions.nodes.strategy import Retests
from clusterbench.questions.question import SteeringStart
from clusterbench.run_results.model import Measurement, Metric, RunResults, Value
from clusterbench.rundir.benchmark import Benchmark

BENCHMARK = Benchmark("b", placement=Placement.NODE, question="nodes")
TIME = Metric("time", "s", "lower")

NOISES = {  # each gives times near 1
    "1%": lambda random: random.lognormvariate(0, 0.01),
    "5%": lambda random: random.lognormvariate(0, 0.05),
    "30%": lambda random: random.lognormvariate(0, 0.3),
    "heavy": lambda random: math.exp(0.03 * min(100, random.paretovariate(1.2))),
    "two modes": lambda random: random.lognormvariate(0, 0.01) * (1.3 if random.random() < 0.2 else 1),
}


def steer(planned, value_of, metric=TIME, hardware=None, absent=()):
    """The measurements, with the retests that they call for. `value_of` takes a node and a slot."""
    planned, strategy = list(planned), Retests([[{}]], SteeringStart(None, [{}], 0, lambda: hardware or {}))
    while requests := strategy.next(planned, 0, absent):
        for each in requests:
            planned.append(replace(measured(*each.place, each.repeat, value_of, metric), purpose=each.purpose))
    return planned


def measured(node, slot, repeat, value_of, metric=TIME):
    name, value = f"{node}.{slot}.{repeat}", value_of(node, slot)
    status, values = ("invalid", []) if value is None else ("ok", [Value(metric, value)])
    return Measurement(name, "b", {}, repeat, name, name, status, node=node, slot=slot, values=values)


@dataclass
class FleetRun:
    size: int
    draw: object  # gives the next healthy value
    slowdowns: dict = field(default_factory=dict)  # by node: 1.1 takes 10% longer
    metric: Metric = TIME
    repeats: int = 1

    def __post_init__(self):
        def value_of(node, slot):
            return self.draw() * self.slowdowns.get(node, 1) ** (1 if self.metric.better == "lower" else -1)

        places = [(f"n{number}", 0, repeat) for repeat in range(self.repeats) for number in range(self.size)]
        self.survey = [measured(*place, value_of, self.metric) for place in places]
        self.planned = steer(self.survey, value_of, self.metric)
        self.findings = analyse(RunResults("b", [BENCHMARK], self.planned))
        self.accused, self.cost = set(self.findings.suspects), len(self.planned) / len(self.survey)
