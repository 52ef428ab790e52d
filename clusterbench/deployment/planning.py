"""From a split config to a plan and the files that go with it."""

import json
import sys
from collections import Counter
from dataclasses import replace

from clusterbench import __version__
from clusterbench.config.keys.site import SlurmKeys
from clusterbench.config.load import Config
from clusterbench.deployment.publishing import node_code
from clusterbench.node.format.image import Image
from clusterbench.node.format.plan import Layout, Plan, Pool, Task, digest, encode
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index
from clusterbench.schedulers.scheduler import Cluster, Scheduler
from clusterbench.schedulers.scripts import scripts
from clusterbench.workloads.points import given
from clusterbench.workloads.workload import Split, SplitContext


def layout_of(config: Config) -> Layout:
    return Layout(**config.site.layout.model_dump())


def make_plan(
    config: Config,
    directory: RunDirectory,
    run_id: str,
    context: SplitContext,
    cluster: Cluster,
    split: Split,
    images: dict[str, Image],
) -> tuple[Plan, dict[str, bytes], dict[str, str]]:
    """The plan, its files and its scripts."""
    site, slurm, layout = config.site, config.site.slurm or SlurmKeys(), layout_of(config)
    code, files = node_code()
    tasks = []
    for name, task in split.index.planned():
        points = {key: given(split.points[key]) for group in task.groups for key in group.points}
        data = encode({"groups": task.groups, "points": points})
        tasks.append(Task(name, split.pools[name].name, digest(data), task.slot))
        files[f"{layout.tasks}/{name}/{tasks[-1].version}.json"] = data
    index_name, index_data = index_file(split.index)
    plan = Plan(
        run_id=run_id,
        name=config.name,
        workload="tensile" if config.is_tensile else "sweep",
        backend=context.backend,
        seed=context.seed,
        layout=layout,
        index=index_name,
        code=code,
        scripts="",
        pools=_pools(config, context.backend, directory.scheduler(context.backend), cluster, split),
        tasks=tasks,
        images=images,
        runtime=site.runtime,
        interpreter=sys.executable,
        gpus=slurm.gpus,
        cluster=slurm.clusters,
        exclude=cluster.exclude,
        max_array=cluster.max_array,
        time_limit=cluster.time_limit,
        node_wait=site.node_wait,
        fs_delay=site.fs_delay,
        config=json.loads(json.dumps(config.resolved)),
        clusterbench=__version__,
    )
    texts = scripts(config, plan, directory.root, directory.tag(run_id))
    return named(replace(plan, scripts=digest(encode(texts)))), {**files, **split.files, index_name: index_data}, texts


def index_file(index: Index) -> tuple[str, bytes]:
    data = index.encode()
    return f"Plans/{digest(data)}.index.json", data


def named(plan: Plan) -> Plan:
    return replace(plan, file=f"Plans/{digest(encode(replace(plan, file='')))}.json")


def _pools(config: Config, backend: str, scheduler: Scheduler, cluster: Cluster, split: Split) -> dict[str, Pool]:
    task_counts = Counter(pool.name for pool in split.pools.values())
    pools = {}
    for name, pool in sorted({pool.name: pool for pool in split.pools.values()}.items()):
        most = 1 if pool.node else config.site.workers or max(1, cluster.workers // (pool.mpi_nodes or 1))
        # Local workers divide the machine, and their shares must not depend on how much there is to do.
        workers = most if backend == "local" else replace(pool, workers=most).workers_for(task_counts[name])
        pools[name] = replace(pool, workers=workers, options=scheduler.options(config, pool))
    return pools
