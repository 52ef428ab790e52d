"""Where this process runs: its node, job, CPUs and GPUs."""

from __future__ import annotations

import os
import platform
import re
import socket
import time
import uuid
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from pathlib import Path

from .format.hostlist import expand
from .format.plan import Plan, Point, Pool
from .format.records import slot_name
from .system.gpus import Gpu, detect

GPU_MASKS = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


class Slot:
    def __init__(self, plan: Plan, pool: Pool, round_number: int) -> None:
        variables = os.environ
        self.round = round_number
        self.on_slurm = plan.backend == "slurm"
        if self.on_slurm:
            self.node = variables.get("SLURMD_NODENAME") or socket.gethostname()
            self.job = variables["SLURM_JOB_ID"]
            self.place, self.places = int(variables.get("SLURM_PROCID", 0)), pool.slots  # on this machine
        else:
            self.place, self.places = int(variables["CLUSTERBENCH_PLACE"]), pool.workers * pool.slots
            self.node, self.job = socket.gethostname(), f"local{self.place // pool.slots}"
            _take_share(self.place, self.places, plan.gpus)
        self.number = self.place % pool.slots
        self.nodes = expand(variables["SLURM_JOB_NODELIST"]) if self.on_slurm and pool.mpi_nodes > 1 else [self.node]
        self.owner = f"{self.node}_{self.job}_{self.number}_{uuid.uuid4().hex[:6]}"
        self.cpus = ranges(_cpus())
        self.gpus = next((variables[mask] for mask in GPU_MASKS if variables.get(mask)), "").replace("NoDevFiles", "")
        self.name = slot_name(self.number, self.gpus)
        self.scratch = Path(variables["CLUSTERBENCH_SCRATCH"]).resolve()  # node-local, and shared by a worker's slots
        self._time_limit = plan.time_limit

    def nodes_of(self, point: Point) -> list[str]:
        """Those that it runs on. A variant of a comparison may need fewer than the job has."""
        return self.nodes[: point.mpi.get("nodes", 1)]

    @cached_property
    def present_gpus(self) -> list[Gpu]:
        """The job's; `gpus` is the mask of the slot's own. Asked late, so that a hung driver delays no next round."""
        return detect()

    @property
    def is_out_of_time(self) -> bool:
        """Slurm sends the same signal for the time limit as for scancel; only the hour tells them apart."""
        end = os.environ.get("SLURM_JOB_END_TIME")  # from Slurm 23.02
        if not (self.on_slurm and (end or self._time_limit)):
            return False
        planned = float(end) if end else float(os.environ["CLUSTERBENCH_JOB_START"]) + (self._time_limit or 0)
        return time.time() > planned - 10


def _cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def _take_share(place: int, places: int, gpus: int) -> None:
    """Do what srun would: give each slot its own CPUs and GPUs."""
    if places > 1 and (cpus := sorted(_cpus(), key=_core)):
        each = len(cpus) // places
        os.sched_setaffinity(0, cpus[place * each : (place + 1) * each] or [cpus[place % len(cpus)]])
    if gpus:
        masks = [mask for mask in GPU_MASKS if os.environ.get(mask)]
        devices = os.environ[masks[0]].split(",")[:gpus] if masks else [str(index) for index in range(gpus)]
        each = len(devices) // places
        os.environ.update(dict.fromkeys(masks or GPU_MASKS, ",".join(devices[place * each : (place + 1) * each])))


def _core(cpu: int) -> tuple[int, int]:
    """Sorts the threads of one core together, so that two slots do not share it."""
    siblings = _read(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return int(re.split("[,-]", siblings)[0] or cpu), cpu


def ranges(numbers: Iterable[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def hardware() -> dict[str, object]:
    model = re.search(r"^(?:model name|cpu|CPU part)\s*: (.*)", _read("/proc/cpuinfo"), re.MULTILINE)
    return {"cpu": model[1] if model else platform.machine(), "cpu_count": os.cpu_count(), "kernel": platform.release()}


def _read(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""
