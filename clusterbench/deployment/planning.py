"""From a split config to a plan and the files that go with it."""

import json
import math
import sys
from collections import Counter
from dataclasses import replace

from clusterbench.config.load import Config
from clusterbench.deployment.labels import earlier_labels
from clusterbench.deployment.node_code import node_code
from clusterbench.deployment.outside import with_first_look
from clusterbench.deployment.preflight import DeployTarget
from clusterbench.deployment.publishing import Draft, index_file, named
from clusterbench.deployment.shipping import DryRunShipper
from clusterbench.deployment.takeover import take_over
from clusterbench.node.format.plan import Placement, Plan, Pool, Task, digest, encode
from clusterbench.rundir.index import Outside
from clusterbench.schedulers.scheduler import Scheduler
from clusterbench.version import __version__
from clusterbench.workloads.workload import Split, Workload

LEAST_SHARE = 900  # seconds of a budget for each worker, unless the config sets `workers`
BACKSTOP = 60  # seconds after the budget at which the scheduler ends a job; its worker tells the two apart by that


def make_plan(
    config: Config,
    workload: Workload,
    target: DeployTarget,
    split: Split,
    shipper: DryRunShipper,
    labels: dict[str, str],
    outside: Outside,
) -> Draft:
    site, cluster, layout = config.site, next(iter(target.clusters.values())), target.layout
    scheduler = target.directory.scheduler(target.backend, target.run_id)
    code, files = node_code()
    tasks = []
    for name, task in split.index.planned():
        data = split.points.task_file(task.groups)
        tasks.append(Task(name, split.pools[name][0].name, digest(data), task.slot, task.node if task.pair else ""))
        files[f"{layout.tasks}/{name}/{tasks[-1].version}.json"] = data
    index = replace(split.index, earlier_labels=earlier_labels(target), references=list(config.references))
    index.bundles = shipper.bundles
    index.outside = with_first_look(outside, target, split.points.program_names, shipper.watched)
    pools = _pools(config, scheduler, target, split)
    plan = Plan(
        run_id=target.run_id,
        name=config.name,
        workload=workload.name,
        backend=target.backend,
        seed=target.seed,
        layout=layout,
        index="",
        code=code,
        scripts="",
        pools=pools,
        tasks=tasks,
        images=shipper.images,
        runtime=site.runtime,
        interpreter=sys.executable,
        cluster=cluster.name,
        max_array=cluster.max_array,
        node_wait=site.node_wait,
        fs_delay=site.fs_delay,
        config=json.loads(json.dumps(config.resolved)),
        clusterbench=__version__,
        labels=labels,
        secrets=sorted({name for point in split.points.having("secrets") for name in point.secrets}),
        sources=shipper.sources.versions,
        hardware=list(cluster.hardware),
        max_node_hours=site.max_node_hours,
    )
    scripts = scheduler.scripts(config, plan)
    plan, index, takeover = take_over(target, replace(plan, scripts=digest(encode(scripts))), index)
    index_name, index_data = index_file(index)
    files |= {**split.files, index_name: index_data}
    return Draft(named(replace(plan, index=index_name)), index, files, scripts, takeover)


def _pools(config: Config, scheduler: Scheduler, target: DeployTarget, split: Split) -> dict[str, Pool]:
    # Tasks that came from batches are not counted, so that a pool's size stays the same from one deploy to the next.
    planned = split.index.planned() if split.steered else ()
    from_batches = {name for name, task in planned if task.groups[0].key in split.index.purposes}
    task_counts = Counter(pool.name for name, (pool, _) in split.pools.items() if name not in from_batches)
    wanted = {pool.name: (pool, demand) for pool, demand in split.pools.values()}
    for work in split.steered:
        wanted[work.pool.name] = replace(work.pool, is_steered=True), work.demand
        task_counts[work.pool.name] += work.at_once
    pools = {}
    for name, (pool, demand) in sorted(wanted.items()):
        cluster, request = target.clusters[demand], demand.request
        wanted_workers = config.site.workers or max(1, cluster.workers // (pool.mpi_nodes or 1))
        most = wanted_workers if pool.placement is Placement.ANYWHERE else 1
        # Local workers divide the machine, and their shares must not depend on how much there is to do.
        workers = replace(pool, workers=most).workers_for(task_counts[name]) if scheduler.is_cluster else most
        pool = replace(pool, time_limit=cluster.time_limit, gpus=demand.resources.gpus or cluster.gpus)
        longest = (config.site.max_node_hours or math.inf) * 3600 / (pool.mpi_nodes or 1)
        if scheduler.is_cluster and not config.site.workers and longest < math.inf:
            # As the budget ends, each worker loses what it is measuring. So each must have the time for several.
            workers = min(workers, max(1, int(longest / max(LEAST_SHARE, 4 * split.timeouts.get(demand, 0)))))
        pools[name] = replace(
            pool,
            workers=workers,
            options=scheduler.options(demand, pool, cluster, longest + BACKSTOP),
            exclude=cluster.exclude,
            request=request.summary() if scheduler.is_cluster else "",
        )
    return pools
