"""The batch systems, by the name that a plan gives as its `backend`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ..format.plan import Plan, Pool
from .local import LocalBatch
from .slurm import SlurmBatch
from .system import BatchSystem

BATCH_SYSTEMS: dict[str, Callable[[Path, Plan, Pool], BatchSystem]] = {"slurm": SlurmBatch, "local": LocalBatch}
