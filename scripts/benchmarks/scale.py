"""Deploying and merging 100,000 measurements, each a point of its own and each really run."""

import tempfile
from pathlib import Path

from costs import CLUSTERBENCH, Cost, check_run, cost, echo_config
from ratios import Ratio, show

SMALL, LARGE = 10_000, 100_000


def steps(count: int) -> tuple[dict[str, Cost], int]:
    """The cost of each, and how many files and folders the run has in the end."""
    with tempfile.TemporaryDirectory() as name:
        config, run = Path(name, "c.yaml"), Path(name, "run")
        config.write_text(echo_config(count, workers=2))
        costs = {"Deploy": cost(CLUSTERBENCH, "deploy", config, run, "--deploy-only", "--cluster-backend=local")}
        cost(CLUSTERBENCH, "run", run)
        costs["Merge"] = cost(CLUSTERBENCH, "results", run)
        check_run(run, count)
        return costs, sum(1 for _ in run.rglob("*"))


def measure() -> list[Ratio]:
    (small, _), (large, files) = steps(SMALL), steps(LARGE)
    shells = cost("bash", "-c", "seq 20000 | xargs -n1 sh -c true").cpu  # next to the merge, which comes closest to it
    ratios = [Ratio(f"Files and folders of {LARGE:,} measurements", "the limit", files, 20_000, "", 1)]
    for step, (_, cpu, megabytes) in large.items():
        work, tenfold = f"{step} {LARGE:,} measurements", f"10 x that of {SMALL:,}"
        ratios += [
            Ratio(work, "`sh -c true` 20,000 times", cpu, shells, "CPU s", 1),
            Ratio(work, tenfold, cpu, 10 * small[step].cpu, "CPU s", 1 / 1.25),
            Ratio(work, "the limit", megabytes, 500, "MB", 1),
            Ratio(work, tenfold, megabytes, 10 * small[step].megabytes, "MB", 1),
        ]
    return ratios


if __name__ == "__main__":
    show(measure())
