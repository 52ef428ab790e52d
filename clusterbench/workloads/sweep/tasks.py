"""Points times repeats, shuffled and cut into tasks."""

import math
import random
from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

from clusterbench.config.benchmark import Demand
from clusterbench.config.checks import too_large
from clusterbench.config.load import Config
from clusterbench.config.sweep import MAX_MEASUREMENTS
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Group, Point
from clusterbench.rundir.index import IndexedTask, measurements_in
from clusterbench.workloads.points import chunks, usual_task_size
from clusterbench.workloads.services import merged, services_of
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


Place = tuple[str, int | None]  # the node and slot, or the pair, to which a task is pinned, if any
Wanted = dict[Place, dict[str, tuple[Group, Needs]]]  # by the group's key


def common_terms(family: list[Variant]) -> tuple[int, Needs]:
    """The retries and needs of a group of these."""
    needs = max((variant.needs for variant in family), key=lambda needs: needs.mpi_nodes)
    return max(variant.retries for variant in family), needs


def shuffled(families: list[list[Variant]], seed: int) -> dict[str, tuple[Group, Needs]]:
    """In random order, so that a slow node does not look like a trend, and going first is no advantage."""
    generator, groups = random.Random(seed), []
    for family in families:
        retries, needs = common_terms(family)
        for repeat in range(max(variant.repeats for variant in family)):
            points = [variant.id for variant in family if repeat < variant.repeats]
            generator.shuffle(points)
            groups.append((Group(tuple(points), repeat, retries), needs))
    generator.shuffle(groups)
    return {group.key: (group, needs) for group, needs in groups}


def by_service(
    groups: dict[str, tuple[Group, Needs]], points: Mapping[str, Point], context: SplitContext
) -> dict[str, tuple[Group, Needs]]:
    """Groups with a service share their tasks only with their like. Those that switch between services are merged."""
    ordered, switching = {}, defaultdict(list)
    for key, (group, needs) in groups.items():
        if len(services := services_of(group, points)) > 1:
            switching[needs._replace(services=services)].append(group)
        else:
            ordered[key] = group, needs._replace(services=services) if services else needs
    earlier = [
        group for name, task in context.previous.tasks.items() if name in context.started for group in task.known
    ]
    generator = random.Random(context.seed)
    for needs, own in switching.items():
        ordered |= {block.key: (block, needs) for block in merged(own, points, generator, earlier)}
    return ordered


def with_places(groups: dict[str, tuple[Group, Needs]], context: SplitContext, config: Config) -> Wanted:
    """With `each_node`, every slot gets the same order, so that all are measured beside the same neighbours."""
    places: dict[Demand, list[Place]] = {
        demand: [(node, slot) for node in cluster.nodes for slot in range(demand.slots)]
        if demand.each_node
        else [("", None)]
        for demand, cluster in context.clusters.items()
    }
    total = sum(len(group.points) * len(places[needs.demand]) for group, needs in groups.values())
    if total > MAX_MEASUREMENTS:
        raise UsageError(
            f"{config.path}: on {max(len(each.nodes) for each in context.clusters.values())} nodes, {too_large(total)}"
        )
    wanted: Wanted = {place: {} for own in places.values() for place in own}
    for key, entry in groups.items():
        for place in places[entry[1].demand]:
            wanted[place][key] = entry
    return wanted


def assign(wanted: Wanted, context: SplitContext, config: Config) -> tuple[dict[str, IndexedTask], dict[str, Needs]]:
    """Groups that an earlier deploy put in a task stay there. The others, which `wanted` keeps, get new tasks."""
    tasks, needs = {}, {}
    for name, old in context.previous.tasks.items():
        here, known = wanted.get((old.node, old.slot), {}), old.known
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
            needs[name] = max(own_needs, key=lambda need: need.demand.request.generosity())
    taken = set(context.previous.used_names)
    names = (name for number in count() if (name := f"task_{number:04d}") not in taken)
    total = sum(len(group.points) for groups in wanted.values() for group, _ in groups.values())
    for (node, slot), remaining in wanted.items():
        alike = defaultdict(list)
        for group, need in remaining.values():
            alike[need].append(group)
        for need, groups in alike.items():
            # Only one slot may take a pinned task, so cutting it up would gain nothing.
            slots = (config.site.workers or context.clusters[need.demand].workers) * need.demand.slots
            size = need.task_size or (measurements_in(groups) if node else usual_task_size(total, slots))
            if need.services and not (node or need.task_size):  # as few tasks as still keep all slots busy
                size = math.ceil(measurements_in(groups) / math.ceil(slots / len(alike)))
            for chunk in chunks(groups, size):
                name = next(names)
                tasks[name], needs[name] = IndexedTask(chunk, [], node, slot, need.task_size), need
    return tasks, needs
