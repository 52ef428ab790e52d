"""What a worker needs from its batch system. The worker never asks which one that is."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ..format.plan import JobName, Plan, Pool


class Refused(Exception):
    """The batch system would not take a job. The message is its own."""


class QueueFull(Refused):
    """The user has as many jobs as the site allows, for now."""


class SlotPlace(NamedTuple):
    job: str
    worker: int  # the jobs of a round have consecutive numbers, as far as the batch system allows
    node: str
    nodes: list[str]  # all of the job's, this one first
    place: int  # this slot's position among those that share the scratch folder
    places: int
    shares_cores: bool = False  # with another slot


class BatchSystem(Protocol):
    is_cluster: bool  # the job was sent here from another machine
    has_queue: bool  # and may queue further jobs
    own_nodes: Sequence[str]  # if its launcher could reach others too
    rank_variables: tuple[str, ...]  # prefixes of the variables that its launcher gives to MPI ranks
    memory_advice: str  # what to do when a measurement runs out of it
    rank_and_node: tuple[str, str]  # shell text that gives a rank's number and node, where MPI itself does not
    failed_rank_patterns: tuple[str, ...]  # its launcher's messages about a failed `rank`, with `node` and `status`

    def __init__(self, root: Path, plan: Plan, pool: Pool) -> None: ...

    def take_place(self) -> SlotPlace:
        """Where this slot runs. From now on, the process has only the slot's own CPUs and GPUs."""

    def memory_limit(self) -> int:
        """The job's on this node, in megabytes; 0 if it has none."""

    def is_out_of_time(self) -> bool:
        """Whether a signal to stop, if one came now, would be for the time limit."""

    def command_environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Without what would mislead a command that starts MPI ranks itself."""

    def mpi_launcher(self, mpi: Mapping[str, Any]) -> list[str] | None:
        """None if the MPI's own `mpirun` should start the ranks.

        Besides the config's keys, `mpi` has its `family`, and `hosts` if the ranks are for some of the job's nodes.
        """

    def most_launches(self) -> int:
        """How often one job may start programs on its nodes."""

    def run_on(self, nodes: Sequence[str], argv: Sequence[str], timeout: float) -> dict[str, str]:
        """Run a program once on each of these nodes of the job. By node, in rank order: the line that it printed."""

    def address_of(self, node: str) -> str:
        """By which the job's other nodes reach it."""

    def await_controller(self) -> None:
        """Return once the batch system answers. Until then, it could give these nodes to nobody else."""

    @staticmethod
    def trial_launcher(plugin: str | None) -> list[str] | None:
        """For `doctor`: as `mpi_launcher`, for two ranks on this node, whatever the job's size."""

    def reports_busy(self, output: str) -> bool:
        """Whether its launcher says that it cannot start any rank just now."""

    def reports_out_of_memory(self, output: str) -> bool:
        """Whether its launcher says, in a command's output, that a rank was killed for that."""

    def could_start(self, name: JobName, avoid: Collection[str]) -> bool:
        """Whether a job like this one could run on nodes other than those."""

    def jobs(self, name: JobName) -> list[str]:
        """The ids of a round's jobs, ended or not."""

    def submit_after(self, current: JobName, name: JobName, workers: int, avoid: Collection[str]) -> list[str]:
        """Queue a round to start once the current one has ended, and return its ids. Raises Refused."""

    def keep_off(self, jobs: Collection[str], nodes: Collection[str]) -> None: ...

    def cancel_pending(self, name: JobName) -> None: ...
