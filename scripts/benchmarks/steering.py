"""How busy a steered run keeps 8 slots on the test cluster, with measurements of 1 s."""

from ratios import Ratio

from tests.lab import Lab
from tests.project import Project

COMMON = """
    command: sleep 1; echo took $((1000 + {{ a }} + {{ b }} + RANDOM % 60))
    metrics: {took: {regex: 'took (\\d+)', better: lower}}
    slots: 2
"""
RUNS = {
    "32 points, `repeats: auto`": "    params: {a: {from: 1, to: 32}, b: [0]}\n    repeats: {max: 20}",
    "4 searches of 64": (
        "    params: {n: [1, 2, 3, 4], a: {from: 1, to: 50}, b: {from: 1, to: 50}}\n"
        "    tune: {metric: took, per: n, budget: 64}"
    ),
}


def measure():
    with Lab(docker=0) as lab:
        for name, keys in RUNS.items():
            project = Project(lab.folder(), lab)
            project.deploy(COMMON + keys)
            records = project.records("ok")
            assert len(list(project.run.glob("Rounds/*/*.started.json"))) == 1
            span = max(each["ended"] for each in records) - min(each["started"] for each in records)
            yield Ratio(name, "total work / 8", span, sum(each["seconds"] for each in records) / 8, "s", 0.85)
