"""Deploying, merging and looking at runs of 100,000 and of a million measurements."""

import random
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from costs import CLUSTERBENCH, Cost, check_run, cost
from ratios import Ratio, show

from clusterbench.node.format.plan import MANIFEST, Plan
from clusterbench.node.format.records import RECORDS, attempt_name
from clusterbench.node.format.seal import Sealer
from clusterbench.node.format.storage import SharedRun
from clusterbench.node.system.cpus import hardware

LARGE, HUGE = 100_000, 1_000_000
METRIC = "metrics: {echoed: '^(\\d+)$'}\n"


def config(points: int, repeats: int = 1) -> str:
    return f"command: echo {{{{ i }}}}\nparams: {{i: {{from: 1, to: {points}, step: 1}}}}\nrepeats: {repeats}\n"


def imitate_workers(folder: Path) -> None:
    """Write the records and logs that they would. Really running a million commands would take most of an hour."""
    run, generator = SharedRun(folder, Plan.decode((folder / MANIFEST).read_bytes())), random.Random(0)
    clock = 1.8e9
    place = {"node": "node1", "job": "local0", "slot": 0, **hardware(), "cpus": "0", "gpus": "", "job_started": clock}
    for task in run.plan.tasks:
        groups, points = run.contents(task)
        sealer, log, lines = Sealer(task.version, groups), b"", []
        for group in groups:
            (key,), seconds = group.points, generator.uniform(0.001, 0.003)
            log += f"\n==== {points[key].label}, repeat {group.repeat}\n".encode()
            start, log = len(log), log + f"{points[key].command.split()[1]}\n".encode()
            known = {"group": group.key, "point": key, "repeat": group.repeat, "started": clock, **place}
            lines.append(sealer.line({**known, "status": "started", "log": [start, start]}))
            clock += seconds
            used = {
                "seconds": seconds,
                "cpu_seconds": round(seconds, 6),
                "peak_memory": generator.randrange(700, 900) << 12,
            }
            ended = {"exit_status": 0, "log": [start, len(log)], "ended": round(clock, 3)}
            lines.append(sealer.line({**known, "status": "ok", **used, **ended}))
        run.results(task).mkdir()
        attempt = run.results(task) / attempt_name(1, 1, "node1_local0_0_123456")
        Path(f"{attempt}.log").write_bytes(log)
        Path(f"{attempt}{RECORDS}").write_bytes(b"".join(lines))


def deploy(run: Path, text: str) -> Cost:
    run.with_suffix(".yaml").write_text(text)
    return cost(CLUSTERBENCH, "deploy", run.with_suffix(".yaml"), run, "--deploy-only", "--cluster-backend=local")


def steps(run: Path, points: int, repeats: int) -> dict[str, Cost]:
    costs = {"Deploy": deploy(run, config(points, repeats) + METRIC)}
    imitate_workers(run)
    costs["Merge"] = cost(CLUSTERBENCH, "results", run)
    check_run(run, points * repeats)
    return costs


def checkpoints(run: Path, points: int) -> list[Ratio]:
    deploy(run, config(points))
    merge, work = cost(CLUSTERBENCH, "results", run).wall, f"on {points:,} measurements without metrics"
    return [
        Ratio(f"`{command}` {work}", "their merge", cost(CLUSTERBENCH, command, run).wall, merge, "s", 10)
        for command in ("status", "logs")
    ]


def large() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        costs = steps(Path(name, "run"), LARGE, 1)
        shells = cost("bash", "-c", "seq 20000 | xargs -n1 sh -c true").cpu
        for step, (_, cpu, _) in costs.items():
            yield Ratio(f"{step} {LARGE:,} measurements", "`sh -c true` 20,000 times", cpu, shells, "CPU s", 2)
        yield from checkpoints(Path(name, "run"), LARGE)


def huge(repeats: int) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        tenth, whole = (steps(Path(name, f"run{count}"), count // repeats, repeats) for count in (LARGE, HUGE))
    for step, (_, cpu, megabytes) in whole.items():
        work, tenfold = f"{step} {HUGE:,} measurements, {repeats} of each point", f"10 x that of {LARGE:,}"
        yield Ratio(work, tenfold, cpu, 10 * tenth[step].cpu, "CPU s", 1 / 1.25)
        yield Ratio(work, tenfold, megabytes, 10 * tenth[step].megabytes, "MB", 1, most=1000)


def measure() -> Iterator[Ratio]:
    return chain(large(), huge(100), huge(1))


if __name__ == "__main__":
    show(measure())
