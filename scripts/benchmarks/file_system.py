"""What the workers ask of the run directory, counted by strace. On NFS or Lustre, each call may be a round trip."""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from costs import CLUSTERBENCH, check_run, cost, echo_config
from ratios import Ratio, show

# It stands in for the workers' Python, so that each slot is traced, and neither the command nor the benchmark is.
TRACED_PYTHON = f"""#!/bin/bash
[[ $* != *version_info* ]] || exec echo "$0"
exec strace --decode-fds=path --trace=%file,%desc --output="$0.$CLUSTERBENCH_PLACE" {sys.executable} "$@"
"""
LEFT_OUT = re.compile(r"^(write|getcwd|execve)\(|/Logs/")  # under Slurm, a slot's own output is a pipe
OF_A_TASK = re.compile(r"/(Tasks|Results)/|/task_\d+\.\d|/lanes\.|/released")  # the search for a last one included


def counted(tasks: int, slots: int) -> Counter[str]:
    """Each task is one measurement, which is the dearest case. All calls count but `write`, so `close` does too."""
    with tempfile.TemporaryDirectory() as name:
        folder, run, counts = Path(name), Path(name, "run"), Counter[str]()
        (python := folder / "python").write_text(TRACED_PYTHON)
        python.chmod(0o755)
        (folder / "c.yaml").write_text(echo_config(tasks, task_size=1, workers=slots // 8, slots=8, python=python))
        cost(CLUSTERBENCH, "deploy", "c.yaml", run, "--cluster-backend=local", cwd=folder)
        check_run(run, tasks)
        for trace in folder.glob("python.*"):
            for line in trace.read_text(errors="replace").splitlines():
                # The workers' own folder is the run directory, and strace names it also beside an absolute path.
                call = re.sub(r'AT_FDCWD<[^>]*>, (?="/)', "", line)
                if str(run) in call and not LEFT_OUT.search(call):
                    counts["task" if OF_A_TASK.search(call) else "start"] += 1
                    counts["entries"] += sum(map(int, re.findall(r"/\* (\d+) entries \*/", call)))
        return counts


def measure() -> list[Ratio]:
    few, many = counted(400, 8), counted(4000, 64)
    sizes = "4,000 tasks on 64 slots", "400 on 8"
    return [
        Ratio(f"Calls for a measurement, {sizes[0]}", sizes[1], many["task"] / 4000, few["task"] / 400, "", 1, most=12),
        Ratio(f"Calls for a slot's start, {sizes[0]}", sizes[1], many["start"] / 64, few["start"] / 8, "", 1, most=30),
        Ratio(f"Entries listed for a task, {sizes[0]}", sizes[1], many["entries"] / 4000, few["entries"] / 400, "", 1),
    ]


if __name__ == "__main__":
    show(measure())
