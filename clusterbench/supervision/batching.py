"""From what the strategies wish for to a batch of tasks."""

import random
from collections import defaultdict
from collections.abc import Sequence

from clusterbench.node.format.batches import Batch
from clusterbench.node.format.plan import Group, Plan, Task, digest, encode
from clusterbench.rundir.index import Index
from clusterbench.strategies.strategy import Wish
from clusterbench.workloads.points import MAX_TASKS, chunks, task_contents
from clusterbench.workloads.recipe import MadePoint, StoredBenchmark


def make_batch(
    plan: Plan, index: Index, wishes: Sequence[tuple[StoredBenchmark, Wish]], open_pools: list[str]
) -> Batch:
    """The next one. It is shuffled, so that a point's repeats are spread over the nodes and over time."""
    number, made = index.batches + 1, dict[str, MadePoint]()
    generator, purposes = random.Random(f"{plan.seed} {number}"), {}
    alike: dict[tuple[str, int | None], list[Group]] = defaultdict(list)  # by pool and `task_size`
    for source, wish in wishes:
        members = [source.point(parameters) for parameters in wish.points]
        generator.shuffle(members)
        made |= {each.indexed.id: each for each in members}
        group = Group(tuple(each.indexed.id for each in members), wish.repeat, max(each.retries for each in members))
        largest = max(members, key=lambda each: plan.pools[each.pool].mpi_nodes)
        alike[largest.pool, largest.task_size].append(group)
        purposes[group.key] = wish.purpose
    tasks, contents, sizes = list[Task](), {}, {}
    points = {key: each.point for key, each in made.items()}
    for (pool, size), groups in alike.items():
        generator.shuffle(groups)
        for chunk in chunks(groups, size or sum(len(wish.points) for _, wish in wishes) // MAX_TASKS + 1):
            name = f"task_b{number:04d}_{len(tasks):04d}"
            contents[name], sizes[name] = task_contents(chunk, points), size
            tasks.append(Task(name, pool, digest(encode(contents[name])), None))
    known = {point.id for point in index.points}
    new_points = [(each.indexed, each.rules) for key, each in made.items() if key not in known]
    return Batch(
        plan.first_batch, open_pools, tasks, contents, {"points": new_points, "sizes": sizes, "purposes": purposes}
    )
