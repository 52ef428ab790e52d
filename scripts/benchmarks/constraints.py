"""Planning the 100,000 valid points among 2,500,000 combinations, beside a plain sweep of 100,000."""

import tempfile
from pathlib import Path

import yaml
from costs import CLUSTERBENCH, check, cost
from ratios import Ratio, show

import clusterbench

CONSTRAINTS = ["(a + b) % 25 == 0", "(a + d) % 25 == 0", "(a + b + c + d) % 25 == 0"]


def planning_cpu(sizes: list[int], constraints: list[str]) -> float:
    params = {name: {"from": 1, "to": size} for name, size in zip("abcd", sizes, strict=True)}
    keys = {"command": "echo {{ a }} {{ b }} {{ c }} {{ d }}", "params": params, "constraints": constraints}
    with tempfile.TemporaryDirectory() as name:
        config, run = Path(name, "c.yaml"), Path(name, "run")
        config.write_text(yaml.safe_dump(keys))
        cpu = cost(CLUSTERBENCH, "deploy", config, run, "--deploy-only", "--cluster-backend=local").cpu
        check(clusterbench.status(run).total == 100_000, f"{constraints} leave other than 100,000 points")
        return cpu


def measure() -> list[Ratio]:
    plain = planning_cpu([10, 10, 10, 100], [])
    return [
        Ratio(f"Deploy with `{text}`", "a plain sweep", planning_cpu([50, 50, 10, 100], [text]), plain, "CPU s", 1 / 2)
        for text in CONSTRAINTS
    ]


if __name__ == "__main__":
    show(measure())
