"""What the command itself costs on one machine: for each measurement, and to start."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from costs import CLUSTERBENCH, check, check_run, cost, echo_config, in_turns
from ratios import Ratio, show

COUNT = 2000


def wall(*argv: object, cwd: Path | None = None) -> Callable[[], float]:
    return lambda: cost(*argv, cwd=cwd).wall


def measure() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "many.yaml").write_text(echo_config(COUNT))
        (folder / "few.yaml").write_text(echo_config(20))
        local = ["--cluster-backend=local", "--fresh"]
        peer = f"seq {COUNT} | parallel --will-cite --jobs 1 --joblog log echo >out"
        deploy = wall(CLUSTERBENCH, "deploy", "many.yaml", "many", *local, cwd=folder)
        ours, theirs = in_turns(5, deploy, wall("bash", "-c", peer, cwd=folder))
        check_run(folder / "many", COUNT)
        check((folder / "out").read_text().split() == [str(n + 1) for n in range(COUNT)], "parallel lost tasks")
        cost(CLUSTERBENCH, "deploy", "few.yaml", "few", *local, cwd=folder)
        starts = wall(sys.executable, "-c", "pass"), wall(CLUSTERBENCH, "--help")
        python, help_, status = in_turns(21, *starts, wall(CLUSTERBENCH, "status", folder / "few"))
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
