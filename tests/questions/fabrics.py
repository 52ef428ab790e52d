"""A simulated fabric, measured through the real strategy and judged by the real analysis."""

import json
import random
from collections import Counter
from dataclasses import asdict, dataclass, field, replace

from clusterbench.findings.run import analyse
from clusterbench.node.format.plan import Placement
from clusterbench.questions.fabric.pairing import Pairing
from clusterbench.questions.fabric.scores import score_links
from clusterbench.questions.fabric.strategy import Pairs
from clusterbench.questions.fabric.verdicts import judge_fabric
from clusterbench.run_results.model import Measurement, Metric, RunResults, Value
from clusterbench.rundir.benchmark import Benchmark

RATE = Metric("rate", "Gbit/s", "higher")


def pairing(nodes, leaves=0, mode="quick", repeats=1):
    names = tuple(f"n{number:03d}" for number in range(nodes))
    switches = {name: [f"s{place * leaves // nodes}", "spine"] for place, name in enumerate(names) if leaves}
    return Pairing(mode, names, switches, repeats)


def with_leaves(sizes, mode="quick"):
    """`sizes` has the number of nodes on each leaf."""
    fabric = pairing(sum(sizes), mode=mode)
    leaves = [f"s{number}" for number, size in enumerate(sizes) for _ in range(size)]
    return replace(fabric, switches={node: [leaf, "spine"] for node, leaf in zip(fabric.nodes, leaves, strict=True)})


@dataclass
class Simulation:
    pairing: Pairing
    speeds: dict = field(default_factory=dict)  # by node, leaf or pair: 0.8 for a loss of 20%; None if it fails
    seed: int = 0
    noise: float = 0.02
    dips: float = 0.01  # the share of measurements that lose 30% by chance
    across: float = 1  # the speed between two sound leaves
    metric: Metric = RATE
    hardware: dict = field(default_factory=dict)
    planned: list = field(default_factory=list)
    rounds: int = 0

    def __post_init__(self):
        self._generator = random.Random(self.seed)

    def run(self, absent=()):
        """Until the strategy wishes for nothing more. What needs an absent node stays missing."""
        strategy = Pairs(self.pairing, [[{}]], str(self.seed), lambda: self.hardware)
        self.planned = [self._measured(each, absent) if each.status == "missing" else each for each in self.planned]
        while self.step(strategy, absent):
            pass
        return self

    def step(self, strategy, absent=()):
        requests = strategy.next(self.planned, 1, absent)
        for request in requests:
            name = f"{request.pair}.{request.repeat}"
            pending = Measurement(
                name, "net", {}, request.repeat, name, name, "missing", purpose=request.purpose, pair=request.pair
            )
            self.planned.append(self._measured(pending, absent))
        partners = Counter(node for pair in {request.pair for request in requests} for node in pair)
        self.rounds += max(partners.values(), default=0)
        return requests

    def _measured(self, pending, absent):
        pair = pending.pair
        if not set(pair).isdisjoint(absent):
            return pending
        leaves = list(map(self.pairing.leaf, pair)) if self.pairing.distance(pair) else []
        speeds = [self.speeds.get(part, 1) for part in (*pair, pair, *leaves)]
        if None in speeds:
            return replace(pending, status="failed", reason="exit status 1", node=pair[0])
        speed = min(*speeds[:3], min(speeds[3:]) * self.across if leaves else 1) * self._generator.gauss(1, self.noise)
        speed *= 0.7 if self._generator.random() < self.dips else 1
        value = 100 / speed if self.metric.better == "lower" else 100 * speed
        return replace(pending, status="ok", node=pair[0], values=[Value(self.metric, value)])

    def findings(self):
        benchmark = Benchmark(
            "net", placement=Placement.PAIR, question="fabric", settings=json.loads(json.dumps(asdict(self.pairing)))
        )
        return analyse(RunResults("net", [benchmark], self.planned, self.hardware))

    def culprits(self):
        fabric = judge_fabric("net", self.pairing, score_links(self.pairing, self.planned, self.hardware))
        return {each.links[0].pair if each.kind == "link" else each.name for each in fabric.culprits}


def trial(seed, bad_nodes, bad_leaves, loss=0.2, sizes=(16,) * 8, most_rounds=6):
    """Whether just the faults were named within so many rounds, and whether a sound part was."""
    fabric, generator = with_leaves(sizes), random.Random(-seed)
    faults = generator.sample(fabric.nodes, bad_nodes) + generator.sample([*fabric.by_leaf(fabric.nodes)], bad_leaves)
    simulation = Simulation(fabric, dict.fromkeys(faults, 1 - loss), seed).run()
    named = simulation.culprits()
    return named == set(faults) and simulation.rounds <= most_rounds, bool(named - set(faults)), simulation.rounds
