"""What the command itself costs on one machine: for each measurement, and to start."""

import statistics
import sys
import tempfile
from pathlib import Path

from costs import CLUSTERBENCH, check, check_run, cost, echo_config
from ratios import Ratio, show

COUNT = 2000


def median_wall(times: int, *argv: object, cwd: Path | None = None) -> float:
    return statistics.median(cost(*argv, cwd=cwd).wall for _ in range(times))


def measure() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "many.yaml").write_text(echo_config(COUNT))
        (folder / "few.yaml").write_text(echo_config(20))
        local = ["--cluster-backend=local", "--fresh"]
        ours = median_wall(3, CLUSTERBENCH, "deploy", "many.yaml", "many", *local, cwd=folder)
        check_run(folder / "many", COUNT)
        peer = f"seq {COUNT} | parallel --will-cite --jobs 1 --joblog log echo >out"
        theirs = median_wall(3, "bash", "-c", peer, cwd=folder)
        check((folder / "out").read_text().split() == [str(n + 1) for n in range(COUNT)], "parallel lost tasks")
        cost(CLUSTERBENCH, "deploy", "few.yaml", "few", *local, cwd=folder)
        python = median_wall(41, sys.executable, "-c", "pass")
        help_, status = median_wall(21, CLUSTERBENCH, "--help"), median_wall(21, CLUSTERBENCH, "status", folder / "few")
    return [
        Ratio(
            f"{COUNT:,} trivial measurements, one local slot, whole command",
            "GNU parallel `--joblog`",
            ours,
            theirs,
            "s",
            1.5,
        ),
        Ratio("`clusterbench --help`", "`python -c pass`", help_ * 1000, python * 1000, "ms", 1 / 10),
        Ratio("`clusterbench status`, small run", "`python -c pass`", status * 1000, python * 1000, "ms", 1 / 20),
    ]


if __name__ == "__main__":
    show(measure())
