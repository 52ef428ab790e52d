"""Looking at the run directory and the cluster, before anything is built."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from clusterbench.config.benchmark import Demand
from clusterbench.config.load import Config
from clusterbench.deployment import warnings
from clusterbench.deployment.publishing import check_ownership, finish_shelving, identity
from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.node.format.plan import Layout, Plan
from clusterbench.progress import Progress
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index
from clusterbench.rundir.secrets import require_secrets
from clusterbench.schedulers.registry import SCHEDULERS
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.workloads.workload import Shipper, SplitContext, Workload


@dataclass(frozen=True)
class DeployTarget:
    """Where a deploy goes, and what is there already."""

    directory: RunDirectory
    backend: str
    clusters: dict[Demand, Cluster]
    layout: Layout
    run_id: str
    seed: int
    previous: Plan | None
    fresh: bool  # the previous results are set aside, not reused

    @cached_property
    def previous_index(self) -> Index:
        """Empty if nothing is to be reused."""
        return self.directory.index(self.previous) if self.previous and not self.fresh else Index()

    @cached_property
    def started(self) -> list[str]:
        """The tasks that have a results folder."""
        names = self.directory.names(self.previous.layout.results) if self.previous and not self.fresh else []
        return [name for name in names if name in self.previous_index.tasks]

    def context(self, shipper: Shipper, generations: Mapping[str, int]) -> SplitContext:
        context = SplitContext(shipper, self.backend, self.clusters, self.seed, generations)
        if not self.previous or self.fresh:
            return context
        return replace(context, previous=self.previous_index, started=set(self.started), read=self.directory.read)


def preflight(
    config: Config,
    workload: Workload,
    directory: RunDirectory,
    backend: str | None,
    fresh: bool,
    dry_run: bool,
    progress: Progress,
) -> DeployTarget:
    check_ownership(directory)
    backend = backend or choose_backend(config, directory)
    scheduler, layout = directory.scheduler(backend), Layout(**config.site.layout.model_dump())
    for warning in [*config.warnings, *workload.check(config, scheduler.is_cluster)]:
        progress.warn(warning)
    progress.say(f"Backend: {backend}")
    if directory.host.name:
        warnings.check_interpreter(config, directory, progress)
    elif not scheduler.is_cluster:
        warnings.require_tensorflow(config)
    require_secrets(sorted({name for benchmark in config.benchmarks for name in benchmark.secrets}), directory.host)
    clusters = {demand: scheduler.survey(config, demand) for demand in config.demands}
    if not dry_run:
        finish_shelving(directory)
    previous = directory.find_plan()
    if previous and not fresh and (previous.layout, previous.workload) != (layout, workload.name):
        raise UsageError(
            f"{directory}: holds a run of another kind, or with other folders; use --fresh, or another RUN"
        )
    run_id, seed = identity(directory, previous, dry_run)
    return DeployTarget(
        directory,
        backend,
        clusters,
        layout,
        run_id,
        seed if config.site.seed is None else config.site.seed,
        previous,
        fresh,
    )


def choose_backend(config: Config, directory: RunDirectory) -> str:
    """A config with a scheduler's keys never falls back to another: its numbers would come from the wrong machine."""
    return next(
        name
        for name, scheduler in SCHEDULERS.items()
        if any(name in benchmark.keys for benchmark in config.benchmarks)
        or not scheduler.is_cluster
        or directory.host.call(operations.which, scheduler.submit_program)
    )
