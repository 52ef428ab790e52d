"""Where this process runs: its node, job, CPUs and GPUs."""

from __future__ import annotations

import copy
import os
import time
import uuid
from functools import cached_property
from pathlib import Path

from .batch.system import BatchSystem
from .format.hostlist import ranges
from .format.plan import Point, Pool
from .format.records import slot_name
from .system import cpus, gpus


class Slot:
    def __init__(self, batch: BatchSystem, pool: Pool, round_number: int) -> None:
        self.batch, self.round = batch, round_number
        self.job, self.worker, self.node, self.nodes, self.place, self.places, self.shares_cores = batch.take_place()
        self.is_pair = False
        self.number = self.place % pool.slots
        self.owner = f"{self.node}_{self.job}_{self.number}_{uuid.uuid4().hex[:6]}"
        self.cpus, self.gpus = ranges(map(str, cpus.allowed())), gpus.mask()
        self.job_started = int(os.environ.get("CLUSTERBENCH_JOB_START") or 0) or round(time.time(), 3)
        self.scratch = Path(os.environ["CLUSTERBENCH_SCRATCH"]).resolve()  # node-local, and shared by a worker's slots

    def on(self, pair: list[str]) -> Slot:
        """A slot for two of the job's nodes. It still runs here, and starts its ranks there."""
        slot = copy.copy(self)
        slot.nodes, slot.is_pair = pair, True
        slot.owner = f"{self.owner.rpartition('_')[0]}_{uuid.uuid4().hex[:12]}"
        return slot

    def nodes_of(self, point: Point) -> list[str]:
        """The nodes that it runs on. A variant of a comparison may need fewer than the job has."""
        return self.nodes[: point.mpi.get("nodes", 1)]

    @cached_property
    def present_gpus(self) -> list[gpus.Gpu]:
        """All of the job's. The driver is asked only after the next round is queued, in case it hangs."""
        return gpus.detect()

    @cached_property
    def gpu_facts(self) -> dict[str, str]:
        return gpus.facts(self.present_gpus, self.gpus)

    @property
    def name(self) -> str:
        return slot_name(self.number, self.gpu_facts["gpus"])
