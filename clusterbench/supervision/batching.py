"""From what the strategies request to a batch of tasks."""

import json
import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from clusterbench.node.format.batches import Batch
from clusterbench.node.format.plan import Group, Plan, Task, digest, pool_name, read_groups, stage_of
from clusterbench.questions.question import GroupRequest
from clusterbench.rundir.index import Index, IndexedTask, measurements_in
from clusterbench.workloads.packed_points import PackedPoints
from clusterbench.workloads.points import chunks, usual_task_size
from clusterbench.workloads.recipe import MadePoint, StoredBenchmark
from clusterbench.workloads.services import merged, services_of, task_size_for


class Terms(NamedTuple):
    """Groups can share a task only if these are equal."""

    pool: str
    task_size: int | None
    services: tuple[str, ...]
    purpose: str
    node: str  # that they are pinned to; for a pair two, with a comma
    slot: int | None
    may_merge: bool


def make_batch(
    plan: Plan, index: Index, requests: Sequence[tuple[StoredBenchmark, GroupRequest]], open_pools: list[str]
) -> Batch:
    """The next one. It is shuffled, so that a point's repeats are spread over the nodes and over time."""
    number, made = index.batches + 1, dict[str, MadePoint]()
    generator, purposes = random.Random(f"{plan.seed} {number}"), dict[str, str]()
    alike: dict[Terms, list[Group]] = defaultdict(list)
    points = PackedPoints()
    for source, request in generator.sample(requests, len(requests)):
        members = [source.point(parameters) for parameters in request.points]
        generator.shuffle(members)
        for each in members:
            if each.indexed.id not in made:
                made[each.indexed.id], points[each.indexed.id] = each, each.point
        group = Group(tuple(each.indexed.id for each in members), request.repeat, max(each.retries for each in members))
        node, slot = request.place or (",".join(request.pair or ()), None)
        pools = {(pool_name(node, each.pool) if request.place else each.pool): each for each in reversed(members)}
        pool = max(pools, key=lambda name: plan.pools[name].mpi_nodes)
        services = services_of(group, points)
        alike[Terms(pool, pools[pool].task_size, services, request.purpose, node, slot, request.may_merge)].append(
            group
        )
    tasks, contents, sizes, nodes = list[Task](), {}, {}, {}
    slots = max(pool.workers * pool.slots for pool in plan.pools.values())
    usual_size = usual_task_size(sum(len(request.points) for _, request in requests), slots)
    # Pairs come pass by pass.
    turns = {",".join(request.pair): turn for turn, (_, request) in enumerate(requests) if request.pair}
    for (pool, size, services, purpose, node, slot, may_merge), own in sorted(
        alike.items(), key=lambda item: (turns.get(item[0].node, 0), item[0].services if item[0].node else ())
    ):
        groups = merged(own, points, generator) if len(services) > 1 and may_merge else own
        if slot is not None:  # every slot gets the same order, so that all are measured beside the same neighbours
            groups.sort(key=lambda group: (group.repeat, group.key))
        elif plan.max_node_hours:
            groups.sort(key=lambda group: stage_of([group]))
        pin = IndexedTask([], [], node, slot, size).pin
        purposes |= {group.key + pin: purpose for group in groups}
        fitting = task_size_for(groups, slots, len(alike)) if services else usual_size
        for chunk in chunks(groups, size or (measurements_in(groups) if node else fitting)):
            name = f"task_b{number:04d}_{len(tasks):04d}"
            data = points.task_file(chunk)
            contents[name], sizes[name] = json.loads(data), size
            nodes[name] = node
            tasks.append(Task(name, pool, digest(data), slot, node if slot is None else ""))
    if plan.max_node_hours:
        tasks.sort(key=lambda task: (turns.get(task.pair, 0), stage_of(read_groups(contents[task.name]["groups"]))))
    known = {point.id for point in index.points}
    new_points = [(each.indexed, each.rules) for key, each in made.items() if key not in known]
    news = {"points": new_points, "sizes": sizes, "nodes": nodes, "purposes": purposes}
    return Batch(plan.first_batch, open_pools, tasks, contents, news)
