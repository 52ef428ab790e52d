"""No batch system: the slots are processes of this machine, and only an attached command starts further rounds."""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..format.plan import JobName, Plan, Pool
from ..system import cpus, gpus
from ..system.processes import execute
from .system import Refused, SlotPlace


class LocalBatch:
    is_cluster = has_queue = False
    own_nodes: Sequence[str] = ()
    rank_variables: tuple[str, ...] = ()
    memory_advice = "give it less to hold"
    rank_and_node = "${CLUSTERBENCH_RANK-0}", "$(uname -n)"
    failed_rank_patterns: tuple[str, ...] = ()

    def __init__(self, root: Path, plan: Plan, pool: Pool) -> None:
        self._pool = pool

    def take_place(self) -> SlotPlace:
        place, places = int(os.environ["CLUSTERBENCH_PLACE"]), self._pool.workers * self._pool.slots
        cpus.take_share(place, places, cpus.allowed())
        gpus.take_share(place, places, self._pool.gpus)
        worker, node = place // self._pool.slots, socket.gethostname()
        return SlotPlace(f"local{worker}", worker, node, [node], place, places)

    def memory_limit(self) -> int:
        return 0

    def is_out_of_time(self) -> bool:
        return False

    def command_environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        return dict(variables)

    def mpi_launcher(self, mpi: Mapping[str, Any]) -> list[str] | None:
        return None

    def most_launches(self) -> int:
        return sys.maxsize

    def run_on(self, nodes: Sequence[str], argv: Sequence[str], timeout: float) -> dict[str, str]:
        return {node: line for node in nodes if (line := execute(argv, timeout)[1].strip())}

    def address_of(self, node: str) -> str:
        return node

    def await_controller(self) -> None:
        pass

    @staticmethod
    def trial_launcher(plugin: str | None) -> list[str] | None:
        return None

    def reports_busy(self, output: str) -> bool:
        return False

    def reports_out_of_memory(self, output: str) -> bool:
        return False

    def could_start(self, name: JobName, avoid: Collection[str]) -> bool:
        return socket.gethostname() not in avoid

    def jobs(self, name: JobName) -> list[str]:
        return []

    def submit_after(self, current: JobName, name: JobName, workers: int, avoid: Collection[str]) -> list[str]:
        raise Refused("there is no queue on this machine")

    def keep_off(self, jobs: Collection[str], nodes: Collection[str]) -> None:
        pass

    def cancel_pending(self, name: JobName) -> None:
        pass
