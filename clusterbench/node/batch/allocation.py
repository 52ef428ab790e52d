"""A worker on some of the nodes that the command holds. Only the command starts further rounds."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ..format.plan import JobName, Plan, Pool
from ..system import cpus, gpus
from .local import LocalBatch
from .slurm import SlurmBatch
from .system import SlotPlace

# With those of the worker's own step, srun would give each of its steps the same shape.
OF_ONE_STEP = ("NTASKS", "NPROCS", "NNODES", "CPUS_PER_TASK", "TRES_PER_TASK", "CPU_BIND", "DISTRIBUTION")


class _InAllocation:
    is_cluster, has_queue = True, False

    def __init__(self, root: Path, plan: Plan, pool: Pool) -> None:
        self._root, self._plan, self._pool = root, plan, pool
        self.own_nodes: Sequence[str] = os.environ["CLUSTERBENCH_WORKER_NODES"].split(",")
        for name in [name for name in os.environ if name.startswith(tuple(f"SLURM_{each}" for each in OF_ONE_STEP))]:
            del os.environ[name]

    def take_place(self) -> SlotPlace:
        place, places = int(os.environ.get("CLUSTERBENCH_PLACE", 0)), self._pool.slots
        shares_cores = len(set(map(cpus.core, cpus.allowed()))) < places
        cpus.take_share(place, places, cpus.allowed())
        if not self._pool.mpi_nodes:
            gpus.take_share(place, places, self._pool.gpus)
        worker = int(os.environ.get("CLUSTERBENCH_WORKER", 0))
        return SlotPlace(self._job(), worker, self.own_nodes[0], [*self.own_nodes], place, places, shares_cores)

    def _job(self) -> str:
        return f"worker{os.environ.get('CLUSTERBENCH_WORKER_PID', '')}"

    def is_out_of_time(self) -> bool:
        """The next allocation may be longer, so no measurement is given up."""
        return False

    def could_start(self, name: JobName, avoid: Collection[str]) -> bool:
        return len(set(os.environ["CLUSTERBENCH_HELD_NODES"].split(",")).difference(avoid)) >= len(self.own_nodes)


class StepBatch(_InAllocation, SlurmBatch):
    """In a job step of Slurm."""

    memory_advice = "allocate more memory, and deploy with --retry-failed"

    def _job(self) -> str:
        return f"{os.environ['SLURM_JOB_ID']}.{os.environ['SLURM_STEP_ID']}"

    def command_environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        """`mpirun` looks up the hosts that it is given among those of the whole allocation."""
        whole = {"SLURM_NODELIST": variables["CLUSTERBENCH_HELD_NODES"]}
        whole["SLURM_TASKS_PER_NODE"] = variables["SLURM_JOB_CPUS_PER_NODE"]
        return {**super().command_environment(variables), **(whole if self._pool.mpi_nodes else {})}


class RankBatch(_InAllocation, LocalBatch):
    """Started by `mpirun`."""
