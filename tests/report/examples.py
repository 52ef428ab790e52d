"""A seeded run of every kind that a report must show."""

import random
from dataclasses import replace
from itertools import product

import numpy as np

from clusterbench.run_results.model import SECONDS, LogicSummary, Metric, Value
from clusterbench.rundir.benchmark import Comparison
from tests.analysis.runs import RATE, attempt, measured, run, unmeasured, with_retests
from tests.questions.capacities import benchmark_of, searched
from tests.questions.fabrics import Simulation, pairing

GFLOPS = Metric("gflops", "GFLOP/s", "higher")
PROVENANCE = {"version": "1.0", "seed": 7, "backend": "slurm", "config": {"command": "./gemm {{ n }}", "repeats": 8}}
HOSTILE = (
    "=<b>bold</b><a href='x'>%{x}</a></script><img src=x onerror=alert(1)>$a_$ [red]|`\x1b]0;t\x07 @all \udc80 日本"
)


def sweep(sizes=(64, 128, 256, 512, 1024, 2048), repeats=8):
    noise = random.Random(1)
    measurements = [
        measured(peak * n / (n + 300) * noise.gauss(1, 0.04), GFLOPS, repeat=r, node=f"node{r % 4}", n=n, dtype=dtype)
        for n in sizes
        for dtype, peak in (("float32", 180), ("float64", 95))
        for r in range(repeats)
    ]
    return run(measurements, provenance=PROVENANCE)


def tuning():
    """600 points. `unroll` matters most, though `tile_m` has the most values; `order` does nothing."""
    noise, bandwidth = random.Random(6), Metric("bandwidth", "B/s", "higher")

    def one(repeat, **point):
        tile_m, tile_n, unroll, _ = point.values()
        if (tile_m, tile_n, unroll) == (640, 128, 8):
            return unmeasured(log="out of registers", repeat=repeat, **point)
        rate = (
            1e9 * {1: 0.4, 2: 0.9, 4: 2, 8: 1.3}[unroll] * (1 - abs(tile_n - 32) / 200) * (1 - abs(tile_m - 64) / 3000)
        )
        return measured(rate * noise.gauss(1, 0.02), bandwidth, repeat=repeat, seconds=noise.uniform(1, 2), **point)

    space = product(
        (8, 16, 32, 48, 64, 96, 128, 256, 512, 640), (8, 16, 32, 64, 128), (1, 2, 4, 8), ("ijk", "ikj", "kij")
    )
    points = [dict(zip(("tile_m", "tile_n", "unroll", "order"), values, strict=True)) for values in space]
    return run([one(repeat, **point) for point in points for repeat in range(3)], provenance=PROVENANCE)


def gaps():
    """A line with three failed points in it, one without its metric, and one that lost a repeat."""

    def one(n, repeat):
        if n in (3, 4, 5) or (n, repeat) == (8, 0):
            return unmeasured(repeat=repeat, n=n)
        good = measured(10.0 * n + repeat, repeat=repeat, n=n)
        return replace(good, status="no_metric", reason="rate: no match", values=good.values[:1]) if n == 7 else good

    return run([one(n, repeat) for n in range(1, 10) for repeat in range(3)])


def table():
    noise, latency = random.Random(2), Metric("latency", "us", "lower")

    def rows():
        return [Value(latency, (1.1 + 2**p / 9000) * noise.gauss(1, 0.1), (("bytes", str(2**p)),)) for p in range(23)]

    return run([measured(rows(), repeat=repeat) for repeat in range(3)])


def ab(points=8, repeats=10):
    noise = random.Random(3)
    effects = [0.93, 1, 1, 1.08, 1, 0.985, 1, 1]
    measurements = [
        measured(noise.gauss(50 + n, 0.01 * (50 + n)) * factor, repeat=r, node=f"node{r % 4}", lib=lib, n=64 * (n + 1))
        for n in range(points)
        for r in range(repeats)
        for lib, factor in (("1.9", 1), ("1.10", effects[n % 8]))
    ]
    return run(measurements, Comparison("lib", "1.9"))


def fleet(nodes=8, benchmarks=3, slots=2):
    noise = random.Random(4)
    names = ["stream", "dgemm", "gpu-burn", *(f"test{index}" for index in range(benchmarks))][:benchmarks]

    def one(node, name, slot):
        where = {"benchmark": name, "node": f"gpu{node:03}"}
        if node == 6:
            return unmeasured("missing", "the node is down", **where)
        if (node, name) == (4, "gpu-burn"):
            return unmeasured(log="CUDA error: uncorrectable ECC error", **where)
        factor = 0.86 if (node, name, slot) == (2, "dgemm", slots - 1) else 1
        return measured(noise.gauss(100, 1) * factor, slot=slot, **where)

    return run(
        with_retests([one(n, name, s) for name in names for n in range(nodes) for s in range(slots)]), each_node=True
    )


def scaling():
    measurements = [
        measured(grid / nodes + 3 + r / 20, SECONDS, repeat=r, nodes=nodes, grid=grid)
        for grid in (100, 400)
        for nodes in (1, 2, 4, 8, 16, 32)
        for r in range(3)
    ]
    return run(measurements, scaling=("nodes",))


def tensile(sizes=60):
    noise = random.Random(5)
    shapes = sorted({(*(32 * noise.randint(1, 99) for _ in "mn"), 1, 2 ** noise.randint(5, 12)) for _ in range(sizes)})
    best = [
        (size, 9e3 / (1 + 1e8 / (size[0] * size[1] * size[3])), f"Cijk_Ailk_Bljk_SB_MT{32 * (size[0] // 400 + 1)}x64x8")
        for size in shapes
    ]
    tasks = [measured(30.0, SECONDS, node=f"node{index % 3}") for index in range(9)]
    return run(tasks, logic=[LogicSummary("gfx90a_Cijk_Ailk_Bljk_SB.yaml", 8, best)])


def troubled():
    good = [measured(20.0 + r, replace(RATE, min=21), repeat=r, io=io) for io in ("read", "write") for r in range(3)]
    lost = attempt("failed", "node3", "exit status 127", started=good[0].counted.started - 1, seconds=0.01)
    good[0] = replace(good[0], attempts=[lost, good[0].counted], log_tail="bash: ./bench: No such file or directory")
    log = "opening /scratch/a\n\x1b[31mOSError: [Errno 28] No space left on device\x1b[0m"
    bad = [unmeasured(log=log, io="trim", repeat=repeat) for repeat in range(3)]
    bad += [unmeasured("timeout", "ran past 5m", io="mixed"), unmeasured("missing", "cancelled", node="", io="sync")]
    bad = [replace(each, attempts=[replace(one, started=lost.started + 3) for one in each.attempts]) for each in bad]
    return run([*good, *bad], faults={"node4": "Docker does not answer"}, partial=True)


def hostile():
    """Every text that a user, a command or a node can spell."""
    metric = Metric(HOSTILE, HOSTILE, "higher", min=11)
    where = {"benchmark": HOSTILE, "lib": "a", HOSTILE + "p": HOSTILE}
    measurements = [
        measured([Value(metric, value, ((HOSTILE + "g", HOSTILE),))], repeat=r, node=node, **where | {"lib": lib})
        for r in range(3)
        for node, value in ((HOSTILE, 5.0), ("node2", 10.0))
        for lib in ("a", HOSTILE)
    ]
    measurements.append(unmeasured(reason=HOSTILE, node=HOSTILE, log=f"```\n{HOSTILE}", **where))
    texts = {
        "slot_faults": {HOSTILE: HOSTILE},
        "warnings": [HOSTILE],
        "faults": {HOSTILE: HOSTILE},
        "provenance": {HOSTILE: HOSTILE},
    }
    logic = [LogicSummary(HOSTILE, 1, [((1, 2, 1, 3), 4.0, HOSTILE)])]
    return run(measurements, Comparison("lib", "a"), name=HOSTILE, each_node=True, logic=logic, **texts)


def pairs():
    return Simulation(pairing(8, 2, "all"), {"n002": 0.7, ("n004", "n006"): None}).run().findings().collected


def bisection():
    from tests.questions.simulation import bisected  # It loads scipy, which a test of `sweep` must do without.

    findings, *_ = bisected(np.random.default_rng(0), culprit=20, broken=[32], noise=0.005, outliers=0)
    return _on_two_nodes(findings.collected)


def capacity():
    findings, _ = searched(benchmark_of(), lambda load: load / 100 if load < 120 else None)
    return _on_two_nodes(findings.collected)


def tradeoff():
    """Larger batches have more throughput and more latency. The largest with two threads misses the limit."""
    noise, latency = random.Random(7), Metric("p99", "ms", "lower", max=120)

    def values(batch, threads):
        rate, p99 = 10 * batch**0.5 * threads**0.1, 8 * batch * (1 + 1 / threads) * 0.7
        return [Value(RATE, rate * noise.gauss(1, 0.03)), Value(latency, p99 * noise.gauss(1, 0.03))]

    points = product((1, 2, 4, 8, 16), (2, 7, 8), range(3))
    swept = run([measured(values(b, t), repeat=r, node=f"node{r}", batch=b, threads=t) for b, t, r in points])
    return replace(swept, benchmarks=[replace(swept.benchmarks[0], tradeoff=("rate", "p99"))])


def _on_two_nodes(collected):
    placed = [replace(each, node=f"node{each.repeat % 2}") for each in collected.measurements]
    return replace(collected, measurements=placed)


KINDS = {
    kind.__name__: kind
    for kind in (
        *(sweep, tuning, gaps, table, ab, fleet, scaling, tensile, troubled, hostile),
        *(pairs, bisection, capacity, tradeoff),
    )
}

# These are really run, since only the steering knows which measurements a steered run has.
STEERED = {
    "search": {
        "command": "test {{ a }} != 7 || { echo too big; exit 1; }\n"
        "echo took {{ size * 20000 + (a - 11) * (a - 11) * 1000 }}",
        "params": {"size": [1, 2], "a": {"from": 1, "to": 16, "step": 1}},
        "invalid": "too big",
        "metrics": {"t": {"regex": r"took (\S+)", "unit": "us", "better": "lower"}},
        "tune": {"metric": "t", "per": ["size"], "budget": 16, "default": {"a": 1}},
        "references": [{"size": size, "metric": "t", "value": "20ms", "tolerance": "10%"} for size in (1, 2)],
    },
    "automatic": {
        "command": "echo rate $((1000 + {{ noise }} * CLUSTERBENCH_REPEAT))",
        "params": {"noise": [0, 100]},
        "metrics": {"rate": {"regex": r"rate (\S+)", "better": "higher"}},
        "repeats": {"precision": "1%", "max": 10},
    },
}
