"""The batch systems, by the name that a plan gives as its `backend`."""

from __future__ import annotations

from .local import LocalBatch
from .slurm import SlurmBatch
from .system import BatchSystem

BATCH_SYSTEMS: dict[str, type[BatchSystem]] = {"slurm": SlurmBatch, "local": LocalBatch}
