"""The seam between the steps and a kind of work."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from clusterbench.node.format.dataset import Dataset
from clusterbench.node.format.plan import Layout, Point, Pool
from clusterbench.results.model import RunResults
from clusterbench.rundir.index import Index

if TYPE_CHECKING:
    from clusterbench.config.keys.settings import Settings
    from clusterbench.config.keys.sources import DatasetSource, ImageSource
    from clusterbench.config.load import Config


class Shipper(Protocol):
    """Puts what points need into the run directory, each thing once."""

    def image(self, source: ImageSource) -> str:
        """Its digest."""

    def files(self, settings: Settings) -> tuple[str, list[str]]:
        """The tar of its files and templates, and the templates' names."""

    def dataset(self, source: DatasetSource) -> Dataset: ...


@dataclass(frozen=True)
class SplitContext:
    """All besides the config that a split depends on."""

    shipper: Shipper
    backend: str
    seed: int
    nodes: Sequence[str] = ()  # for `each_node`
    previous: Index = field(default_factory=Index)
    started: Collection[str] = ()  # the tasks that have a results folder
    read: Callable[[list[str]], Mapping[str, bytes]] = lambda names: {}  # files of the run directory


@dataclass(frozen=True)
class Split:
    index: Index  # its tasks are in the order in which workers take them
    points: Mapping[str, Point]
    pools: Mapping[str, Pool]  # by task; without what the scheduler adds
    files: Mapping[str, bytes] = field(default_factory=dict)  # more for the run directory


# Completes what was collected from a run directory, and gives further files for the final folder.
Merger = Callable[[RunResults, Path, Layout, Index], tuple[RunResults, dict[str, bytes]]]


class Workload(Protocol):
    def check(self, config: Config) -> list[str]:
        """Warnings. Raises UsageError for input that it cannot split."""

    def split(self, config: Config, context: SplitContext) -> Split: ...


def workload_for(config: Config) -> Workload:
    from clusterbench.workloads.sweep.workload import SweepWorkload
    from clusterbench.workloads.tensile.workload import TensileWorkload

    return TensileWorkload() if config.is_tensile else SweepWorkload()


def merger_for(workload: str) -> Merger | None:
    """Apart from `Workload`, so that reading a run back needs none of the config's libraries."""
    if workload != "tensile":
        return None
    from clusterbench.workloads.tensile.partials import merge_partials

    return merge_partials
