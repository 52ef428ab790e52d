"""The seam between the steps and whatever starts the workers. It builds argument lists and parses text."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from clusterbench.hosts.host import Host
from clusterbench.node.format.plan import JobName, Plan, Pool

if TYPE_CHECKING:
    from clusterbench.config.load import Config


class Cluster(NamedTuple):
    """What a deploy needs to know about where it will run."""

    nodes: Sequence[str]  # all that the config selects
    workers: int  # the default
    architectures: Collection[str] = ()  # empty if unknown
    exclude: str = ""
    max_array: int = 0
    time_limit: float | None = None
    warnings: Sequence[str] = ()


class Job(NamedTuple):
    id: str
    name: JobName
    state: str
    is_live: bool = True
    nodes: str = ""
    reason: str = ""  # why it is pending, in plain words
    is_hopeless: bool = False  # it would be pending for ever
    number: str = ""  # as in the name of its log

    @property
    def is_pending(self) -> bool:
        return self.state == "PENDING"

    @property
    def is_active(self) -> bool:
        """It may still measure. One that is being cleaned up may not, and on a lost node that can take minutes."""
        return self.is_live and self.state not in ("COMPLETING", "STAGE_OUT")


class Submission(NamedTuple):
    name: JobName
    workers: int
    avoid: Collection[str] = ()  # nodes to keep off, if there are others


class Scheduler(Protocol):
    outlives_command: bool  # whether Ctrl-C leaves its jobs running
    shortest_pause: float  # seconds between two listings of the jobs

    def survey(self, config: Config) -> Cluster: ...

    def options(self, config: Config, pool: Pool) -> list[str]: ...

    def submit(self, plan: Plan, submissions: Sequence[Submission]) -> list[list[str] | Exception]:
        """For each, its job ids, or else `node.slurm.Refused`."""

    def idle_nodes(self, plan: Plan) -> set[str]:
        """Those on which a job could start at once."""

    def listing(self, plan: Plan) -> list[str]:
        """The arguments of a program that lists this run's jobs."""

    def parse(self, listing: str) -> list[Job]: ...

    def cancel(self, plan: Plan, jobs: Sequence[Job]) -> None: ...


def scheduler_named(backend: str, host: Host, root: str, tags: Sequence[str]) -> Scheduler:
    """A tag is the part of a job's name that stands for the run."""
    from clusterbench.schedulers.local.scheduler import LocalScheduler
    from clusterbench.schedulers.slurm.scheduler import SlurmScheduler

    schedulers: dict[str, type[SlurmScheduler | LocalScheduler]] = {"slurm": SlurmScheduler, "local": LocalScheduler}
    return schedulers[backend](host, root, tags)
