"""The batch systems, by the name that a plan gives as its `backend`."""

from __future__ import annotations

import os

from .allocation import RankBatch, StepBatch
from .local import LocalBatch
from .slurm import SlurmBatch
from .system import BatchSystem

BATCH_SYSTEMS: dict[str, type[BatchSystem]] = {"slurm": SlurmBatch, "local": LocalBatch}
IN_ALLOCATION: dict[str, type[BatchSystem]] = {"srun": StepBatch, "mpirun": RankBatch}  # by what has started it


def batch_system(backend: str) -> type[BatchSystem]:
    return BATCH_SYSTEMS.get(backend) or IN_ALLOCATION[os.environ["CLUSTERBENCH_LAUNCHER"]]
