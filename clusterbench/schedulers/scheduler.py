"""What the command needs from whatever starts the workers. A scheduler builds argument lists and parses text."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from clusterbench.hosts.host import Host
from clusterbench.node.batch.system import Refused
from clusterbench.node.format.plan import JobName, Plan, Pool

if TYPE_CHECKING:  # `status` has no config, and should not wait for its libraries to load
    from clusterbench.config.benchmark import Demand
    from clusterbench.config.load import Config

Phase = Literal["pending", "running", "ending", "ended", "cancelled", "node_lost"]


JOB_FAILED = "clusterbench: the job has failed"  # the last line of its log


class Cluster(NamedTuple):
    """What a deploy needs to know about where it will run."""

    nodes: Sequence[str]  # all that the config selects
    workers: int  # the default
    architectures: Collection[str] = ()  # empty if unknown
    exclude: str = ""
    max_array: int = 0
    time_limit: float | None = None
    warnings: Sequence[str] = ()
    workers_per_node: int = 1  # how many divide one machine's CPUs among them
    name: str | None = None  # at a site with several clusters
    max_nodes: int | None = None  # of one job
    most_cores: int = 0  # of any node
    switches: Mapping[str, list[str]] = {}  # for pairs, by node: from its leaf upwards. Empty if unknown
    doubts: Sequence[str] = ()  # warnings about the values themselves, which the report repeats
    gpus: int = 0  # on each node, where the backend has them whether or not the config asks
    hardware: Sequence[object] = ()  # what else it gives unasked, and so enters each id


class Job(NamedTuple):
    id: str
    name: JobName
    phase: Phase = "running"
    state: str = "running"  # in the scheduler's own word
    log: str = ""  # its file in the logs folder
    nodes: str = ""
    reason: str = ""  # why it is pending, in plain words
    may_be_stuck: bool = False  # its reason is one that may never clear
    awaits_own_jobs: bool = False  # it is held back by a limit on the user's running jobs
    partition: str = ""
    start: str = ""  # when it started, or is expected to, by the scheduler's clock
    number: str = ""  # by which its worker knows it; empty if the listing does not say

    def owns(self, slot: str) -> bool:
        """Whether the slot of this name, as a claim gives it, may be one of this job's."""
        return not self.number or slot.split("_")[-3:-2] == [self.number]

    @property
    def is_pending(self) -> bool:
        return self.phase == "pending"

    @property
    def is_active(self) -> bool:
        """It may still measure. One that is being cleaned up may not, and on a lost node that can take minutes."""
        return self.phase in ("pending", "running")

    @property
    def is_live(self) -> bool:
        return self.is_active or self.phase == "ending"


class Submission(NamedTuple):
    name: JobName
    workers: int
    avoid: Collection[str] = ()  # nodes to keep off, if there are others
    nodes: Collection[str] = ()  # for pairs, those to take


class Finding(NamedTuple):
    """One line of `doctor`."""

    subject: str
    outcome: Literal["ok", "note", "problem"]
    text: str  # with the remedy, unless it is ok


def secrets_of(plan: Plan) -> dict[str, str]:
    """For the program that submits its jobs, which may run on another host."""
    return {name: os.environ[name] for name in plan.secrets if os.environ.get(name)}


class Scheduler(Protocol):
    title: str  # for messages
    submit_program: str
    is_cluster: bool  # its jobs run on other machines
    has_queue: bool  # in which they wait; they have logs of their own, and go on after Ctrl-C
    shortest_pause: float  # seconds between two listings of the jobs

    def __init__(self, host: Host, root: str, tags: Sequence[str]) -> None:
        """A tag is the part of a job's name that stands for the run. The first is the current one."""

    def survey(self, config: Config, demand: Demand) -> Cluster: ...

    def checkup(self, config: Config, wait: int) -> tuple[list[Finding], list[str] | None]:
        """For `doctor`: what it finds, and the arguments that run a program on a node; None after a problem."""

    def options(self, demand: Demand, pool: Pool, cluster: Cluster, longest: float) -> list[str]:
        """`longest` is what `max_node_hours` allows one job, in seconds."""

    def scripts(self, config: Config, plan: Plan) -> dict[str, str]:
        """By file name."""

    def submit(self, plan: Plan, submissions: Sequence[Submission]) -> list[list[str] | Refused]:
        """For each, its job ids or the refusal."""

    def allocation(self, plan: Plan, pool: Pool, has_terminal: bool, patience: float | None) -> list[str]:
        """The arguments that run a program, attached, where one of the pool's job scripts would run.

        With `patience`, they give up after so many seconds in the queue.
        """

    def idle_nodes(self, plan: Plan) -> set[str]: ...

    def unusable_nodes(self, plan: Plan) -> dict[str, str]:
        """Those that are out of service, each with its state."""

    def listing(self, plan: Plan) -> list[str]:
        """The arguments of a program that lists this run's jobs."""

    def parse(self, listing: str) -> list[Job]: ...

    def advice_on_waiting(self) -> str:
        """For a job that is pending; most often empty."""

    def is_stuck(self, plan: Plan, job: Job) -> bool:
        """Whether a job that `may_be_stuck` could not start even with every node free and in service."""

    def has_restarted(self, plan: Plan, within: float) -> bool:
        """In so many seconds. After a crash, it has forgotten the last things that it did."""

    def ghosts(self, plan: Plan, jobs: Sequence[Job]) -> list[Job]:
        """Those that it lists as running only because it has forgotten their end."""

    def is_absent(self, listing_error: str) -> bool:
        """Whether the error says that the scheduler is not installed here, so that trying again is of no use."""

    def cancel(self, plan: Plan, jobs: Sequence[Job]) -> None: ...
