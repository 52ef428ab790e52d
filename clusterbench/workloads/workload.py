"""What a deploy needs from a kind of work: how to cut a config into tasks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from clusterbench.config.benchmark import Demand
from clusterbench.config.keys.settings import Settings
from clusterbench.config.keys.sources import DatasetSource, ImageSource
from clusterbench.config.load import Config
from clusterbench.node.format.dataset import Dataset
from clusterbench.node.format.plan import Pool
from clusterbench.rundir.index import Index
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.workloads.packed_points import PackedPoints


class Shipper(Protocol):
    """Puts what points need into the run directory, each thing once."""

    def image(self, source: ImageSource) -> str:
        """Returns its digest."""

    def files(self, settings: Settings) -> tuple[str, list[str]]:
        """Returns the tar of its files and templates, and the templates' names."""

    def dataset(self, source: DatasetSource) -> Dataset: ...

    def watch(self, path: str) -> str:
        """Returns its checksum."""


@dataclass(frozen=True)
class SplitContext:
    """All besides the config that a split depends on."""

    shipper: Shipper
    backend: str
    clusters: Mapping[Demand, Cluster]  # what each of the config's demands can get
    seed: int
    generations: Mapping[str, int] = field(default_factory=dict)  # of the outside programs that have changed
    previous: Index = field(default_factory=Index)
    started: Collection[str] = ()  # the tasks that have a results folder
    read: Callable[[list[str]], Mapping[str, bytes]] = lambda names: {}  # files of the run directory

    def environment_identity(self, config: Config, demand: Demand) -> list[Any]:
        """All about the place of a run that can change a value, and so enters each id."""
        cluster = self.clusters[demand]
        return [
            self.backend,
            config.site.setup,
            cluster.workers_per_node,
            *demand.request.hardware(),
            *cluster.hardware,
        ]


class SteeredWork(NamedTuple):
    """What one benchmark's batches may bring to one pool."""

    pool: Pool
    demand: Demand
    at_once: int  # tasks
    tries: int  # of single measurements, at most
    points: Collection[str]  # the ids of its points, or of examples


@dataclass(frozen=True)
class Split:
    index: Index  # its tasks are in the order in which workers take them
    points: PackedPoints
    pools: Mapping[str, tuple[Pool, Demand]]  # by task; a pool is still without what the scheduler adds
    timeouts: Mapping[Demand, float]  # the longest of its points'
    files: Mapping[str, bytes] = field(default_factory=dict)  # more for the run directory
    steered: Sequence[SteeredWork] = ()


class Workload(Protocol):
    name: str  # as a plan records it
    noun: str  # what one of its points is called

    def check(self, config: Config, on_cluster: bool) -> list[str]:
        """Returns warnings. Raises UsageError for input that it cannot split."""

    def split(self, config: Config, context: SplitContext) -> Split: ...
