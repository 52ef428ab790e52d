"""Points times repeats, shuffled and cut into tasks."""

import random
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from clusterbench.config.benchmark import Demand
from clusterbench.config.checks import too_large
from clusterbench.config.load import Config
from clusterbench.config.sweep.points import MAX_MEASUREMENTS
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Group, Placement, stage_of
from clusterbench.rundir.index import IndexedTask, measurements_in
from clusterbench.workloads.packed_points import PackedPoints
from clusterbench.workloads.points import chunks, usual_task_size
from clusterbench.workloads.services import merged, services_of, task_size_for
from clusterbench.workloads.workload import SplitContext


class Needs(NamedTuple):
    """Groups can share a task only if these are equal."""

    demand: Demand
    mpi_nodes: int
    task_size: int | None
    services: tuple[str, ...] = ()


class Variant(NamedTuple):
    id: str
    repeats: int
    retries: int
    needs: Needs


Family = tuple[Variant, ...]  # the variants of one comparison, or else one point
Work = tuple[Group, Needs]
Place = tuple[str, int | None]  # the node and slot, or the pair, to which a task is pinned, if any
Wanted = Mapping[Place, list[Work]]


def common_terms(family: Sequence[Variant]) -> tuple[int, Needs]:
    """The retries and needs of a group of these."""
    needs = max((variant.needs for variant in family), key=lambda needs: needs.mpi_nodes)
    return max(variant.retries for variant in family), needs


def shuffled(families: deque[Family], seed: int) -> list[Work]:
    """In random order, so that a slow node does not look like a trend, and going first is no advantage.

    It empties `families`, so that the groups of a large sweep can have their memory.
    """
    generator, work = random.Random(seed), []
    while families:
        retries, needs = common_terms(family := families.popleft())
        orders: dict[tuple[str, ...], tuple[str, ...]] = {}  # repeats in the same order share one
        for repeat in range(max(variant.repeats for variant in family)):
            points = [variant.id for variant in family if repeat < variant.repeats]
            generator.shuffle(points)
            order = tuple(points)
            work.append((Group(orders.setdefault(order, order), repeat, retries), needs))
    generator.shuffle(work)
    return work


def by_service(work: list[Work], points: PackedPoints, context: SplitContext) -> list[Work]:
    """Groups with a service share their tasks only with their like. Those that switch between services are merged."""
    if not points.any_has("service"):
        return work
    ordered, switching = [], defaultdict(list)
    for group, needs in work:
        needs = needs._replace(services=services_of(group, points))
        if len(needs.services) > 1:
            switching[needs].append(group)
        else:
            ordered.append((group, needs))
    earlier = [
        group for name, task in context.previous.tasks.items() if name in context.started for group in task.known
    ]
    generator = random.Random(context.seed)
    for needs, own in switching.items():
        ordered += [(block, needs) for block in merged(own, points, generator, earlier)]
    return ordered


def with_places(work: list[Work], context: SplitContext, config: Config) -> dict[Place, list[Work]]:
    """With `each_node`, every slot gets the same order, so that all are measured beside the same neighbours."""
    places: dict[Demand, list[Place]] = {
        demand: [(node, slot) for node in cluster.nodes for slot in range(demand.slots)]
        if demand.placement is Placement.NODE
        else [("", None)]
        for demand, cluster in context.clusters.items()
    }
    total = sum(len(group.points) * len(places[needs.demand]) for group, needs in work)
    if total > MAX_MEASUREMENTS:
        raise UsageError(
            f"{config.path}: on {max(len(each.nodes) for each in context.clusters.values())} nodes, {too_large(total)}"
        )
    wanted: dict[Place, list[Work]] = {place: [] for own in places.values() for place in own}
    for entry in work:
        for place in places[entry[1].demand]:
            wanted[place].append(entry)
    return wanted


def assign(wanted: Wanted, context: SplitContext, config: Config) -> tuple[dict[str, IndexedTask], dict[str, Needs]]:
    """Groups that an earlier deploy put in a task stay there. The others get new tasks."""
    tasks, needs, remaining = _earlier_tasks(wanted, context)
    taken = set(context.previous.used_names)
    names = (name for number in count() if (name := f"task_{number:04d}") not in taken)
    total = sum(len(group.points) for work in remaining.values() for group, _ in work)
    for (node, slot), work in remaining.items():
        alike = defaultdict(list)
        for group, need in work:
            alike[need, stage_of([group]) if config.site.max_node_hours else 0].append(group)
        for (need, _), groups in alike.items():
            # Only one slot may take a pinned task, so cutting it up would gain nothing.
            slots = (config.site.workers or context.clusters[need.demand].workers) * need.demand.slots
            size = need.task_size or (measurements_in(groups) if node else usual_task_size(total, slots))
            if need.services and not (node or need.task_size):
                size = task_size_for(groups, slots, len(alike))
            for chunk in chunks(groups, size, 0 if need.task_size else slots):
                name = next(names)
                tasks[name], needs[name] = IndexedTask(chunk, [], node, slot, need.task_size), need
    return tasks, needs


def _earlier_tasks(wanted: Wanted, context: SplitContext) -> tuple[dict[str, IndexedTask], dict[str, Needs], Wanted]:
    """Those that stay, with their needs, and the work that is in none of them."""
    if not context.previous.tasks:
        return {}, {}, wanted
    tasks, needs = {}, {}
    unplaced = {place: {entry[0].key: entry for entry in work} for place, work in wanted.items()}
    for name, old in context.previous.tasks.items():
        here, known = unplaced.get((old.node, old.slot), {}), old.known
        kept = {group.key: here[group.key] for group in known if group.key in here}
        has_started = name in context.started
        own_needs = [need for _, need in kept.values()]
        if not has_started and (len(set(own_needs)) != 1 or own_needs[0].task_size != old.size):
            continue
        groups = [group._replace(retries=here.pop(group.key)[0].retries) for group in known if group.key in kept]
        retired = [group for group in known if group.key not in kept and has_started]
        tasks[name] = old._replace(groups=groups, retired=retired)
        if kept:
            # Its groups ask for the same hardware, but some may since have been given more time or memory.
            needs[name] = max(own_needs, key=lambda need: need.demand.request.size_key())
    return tasks, needs, {place: list(own.values()) for place, own in unplaced.items()}
