"""Many short measurements on the test cluster's 8 slots: ours beside one Slurm job for each."""

import random
import statistics
import sys
import time
from pathlib import Path

from costs import CLUSTERBENCH, check, check_run, echo_config
from ratios import Ratio, show

from tests.lab import Lab, wait_until

TASKS, SLOTS = 200, 8
ARRAY = """#!/bin/sh
srun -N1 -n1 sh -c 'echo $SLURM_ARRAY_TASK_ID >out/$SLURM_ARRAY_TASK_ID'
"""
SUBMITIT = f"""
import pathlib, submitit

def task(number):
    return pathlib.Path("out", str(number)).write_text(str(number))

executor = submitit.SlurmExecutor("logs")
executor.update_parameters(time=5, array_parallelism=256)
for job in executor.map_array(task, range({TASKS})):
    job.result()
"""
REFRAME = f"""
import os, reframe, reframe.utility.sanity as sanity

@reframe.simple_test
class Echo(reframe.RunOnlyRegressionTest):
    number = parameter(range({TASKS}))
    valid_systems = valid_prog_environs = ["*"]
    executable = "echo"

    @run_after("init")
    def arguments(self):
        self.executable_opts = [f"{{self.number}} | tee {{os.path.dirname(__file__)}}/out/{{self.number}}"]

    @sanity_function
    def echoed(self):
        return sanity.assert_found(f"^{{self.number}}$", self.stdout)
"""
REFRAME_SITE = """site_configuration = {"systems": [{"name": "lab", "hostnames": [".*"], "partitions": [
    {"name": "main", "scheduler": "squeue", "launcher": "srun", "environs": ["builtin"], "max_jobs": 256}]}]}
"""
PEERS = {  # files, command, and how many times faster we aim to be
    "`sbatch --array --wait`": ({"job.sh": ARRAY}, ["sbatch", "--wait", f"--array=0-{TASKS - 1}", "job.sh"], 15),
    "submitit": ({"peer.py": SUBMITIT}, [sys.executable, "peer.py"], 8),
    "ReFrame": (
        {"peer.py": REFRAME, "lab_site.py": REFRAME_SITE},
        [Path(sys.executable).with_name("reframe"), "-C", "lab_site.py", "-c", "peer.py", "-r"],
        10,
    ),
}


def timed(lab: Lab, folder: Path, *argv: object) -> float:
    """From an empty queue, on the login host, as its unprivileged user."""
    wait_until(lambda: not lab.queue())
    time.sleep(random.uniform(3, 6))  # Slurm schedules every 3 s; start anywhere in that cycle
    began = time.perf_counter()
    lab.run(*argv, cwd=folder)
    return time.perf_counter() - began


def ours(lab: Lab) -> float:
    folder = lab.folder()
    (folder / "c.yaml").write_text(echo_config(TASKS, workers=4, slots=2))
    seconds = timed(lab, folder, CLUSTERBENCH, "deploy", "c.yaml", "run")
    check_run(folder / "run", TASKS)
    return seconds


def theirs(lab: Lab, files: dict[str, str], argv: list[object]) -> float:
    folder = lab.folder()
    lab.run("mkdir", folder / "out")
    for name, text in files.items():
        (folder / name).write_text(text)
    seconds = timed(lab, folder, *argv)
    check(sorted(int(path.read_text()) for path in folder.glob("out/*")) == list(range(TASKS)), f"{argv[0]} lost tasks")
    return seconds


def uneven(lab: Lab, seed: int) -> tuple[float, float]:
    """How long `run` takes, and how long a perfect packing would."""
    generator, folder = random.Random(seed), lab.folder()
    sleeps = [round(generator.uniform(0.2, 4), 6) for _ in range(64)]
    (folder / "c.yaml").write_text(f"command: sleep {{{{ t }}}}\nparams: {{t: {sleeps}}}\nslots: 2\nseed: {seed}")
    lab.run(CLUSTERBENCH, "deploy", "c.yaml", "run", "--deploy-only", cwd=folder)
    seconds = timed(lab, folder, CLUSTERBENCH, "run", "run")
    lab.run(CLUSTERBENCH, "results", "run", cwd=folder)  # exits 0 only if all 64 are there
    return seconds, sum(sleeps) / SLOTS


def measure() -> list[Ratio]:
    with Lab(docker=0) as lab:
        own = statistics.median(ours(lab) for _ in range(5))
        work = f"{TASKS} trivial measurements on {SLOTS} slots, whole command"
        ratios = [
            Ratio(work, peer, own, theirs(lab, files, argv), "s", aim) for peer, (files, argv, aim) in PEERS.items()
        ]
        seconds, ideal = sorted((uneven(lab, seed) for seed in range(5)), key=lambda pair: pair[0] / pair[1])[2]
    return [
        *ratios,
        Ratio("64 sleeps of 0.2 to 4 s on 8 slots, `run`", "total work / 8", seconds, ideal, "s", 1 / 1.25),
    ]


if __name__ == "__main__":
    show(measure())
