"""From a split config to a plan and the files that go with it."""

import json
import sys
from collections import Counter
from dataclasses import replace

from clusterbench.config.load import Config
from clusterbench.deployment.labels import earlier_labels
from clusterbench.deployment.preflight import DeployTarget
from clusterbench.deployment.publishing import Draft, index_file, named, node_code
from clusterbench.deployment.shipping import DryRunShipper
from clusterbench.node.format.plan import Plan, Pool, Task, digest, encode
from clusterbench.schedulers.scheduler import Scheduler
from clusterbench.version import __version__
from clusterbench.workloads.points import given
from clusterbench.workloads.workload import Split, Workload


def make_plan(
    config: Config,
    workload: Workload,
    target: DeployTarget,
    split: Split,
    shipper: DryRunShipper,
    labels: dict[str, str],
) -> Draft:
    site, cluster, layout = config.site, next(iter(target.clusters.values())), target.layout
    scheduler = target.directory.scheduler(target.backend, target.run_id)
    code, files = node_code()
    tasks = []
    for name, task in split.index.planned():
        points = {key: given(split.points[key]) for group in task.groups for key in group.points}
        data = encode({"groups": task.groups, "points": points})
        tasks.append(Task(name, split.pools[name][0].name, digest(data), task.slot))
        files[f"{layout.tasks}/{name}/{tasks[-1].version}.json"] = data
    index = replace(split.index, earlier_labels=earlier_labels(target, labels))
    index_name, index_data = index_file(index)
    pools = _pools(config, scheduler, target, split)
    first = next(iter(pools.values()))
    plan = Plan(
        run_id=target.run_id,
        name=config.name,
        workload=workload.name,
        backend=target.backend,
        seed=target.seed,
        layout=layout,
        index=index_name,
        code=code,
        scripts="",
        pools=pools,
        tasks=tasks,
        images=shipper.images,
        runtime=site.runtime,
        interpreter=sys.executable,
        gpus=first.gpus,
        cluster=cluster.name,
        exclude=first.exclude,
        max_array=cluster.max_array,
        time_limit=first.time_limit,
        node_wait=site.node_wait,
        fs_delay=site.fs_delay,
        config=json.loads(json.dumps(config.resolved)),
        clusterbench=__version__,
        labels=labels,
        sources=shipper.sources.versions,
    )
    scripts = scheduler.scripts(config, plan)
    plan = named(replace(plan, scripts=digest(encode(scripts))))
    return Draft(plan, index, {**files, **split.files, index_name: index_data}, scripts)


def _pools(config: Config, scheduler: Scheduler, target: DeployTarget, split: Split) -> dict[str, Pool]:
    task_counts = Counter(pool.name for pool, _ in split.pools.values())
    pools = {}
    for name, (pool, demand) in sorted({entry[0].name: entry for entry in split.pools.values()}.items()):
        cluster, request = target.clusters[demand], demand.request
        most = 1 if pool.node else config.site.workers or max(1, cluster.workers // (pool.mpi_nodes or 1))
        # Local workers divide the machine, and their shares must not depend on how much there is to do.
        workers = replace(pool, workers=most).workers_for(task_counts[name]) if scheduler.is_cluster else most
        pools[name] = replace(
            pool,
            workers=workers,
            options=scheduler.options(demand, pool, cluster),
            gpus=int(request.gpus),
            exclude=cluster.exclude,
            time_limit=cluster.time_limit,
            request=request.summary() if scheduler.is_cluster else "",
        )
    return pools
