"""Points times repeats, shuffled and cut into tasks."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from clusterbench.config.checks import MAX_MEASUREMENTS, too_large
from clusterbench.config.load import Config
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Group
from clusterbench.rundir.index import IndexedTask, measurements_in
from clusterbench.workloads.workload import SplitContext

MAX_TASKS = 2000


class Needs(NamedTuple):
    """Groups can share a task only if these are equal."""

    slots: int
    mpi_nodes: int
    task_size: int | None

    def pool_name(self, node: str) -> str:
        shape = f"mpi{self.mpi_nodes}" if self.mpi_nodes else f"slots{self.slots}"
        return f"{node}-{shape}" if node else shape


class Variant(NamedTuple):
    id: str
    repeats: int
    retries: int
    needs: Needs


Place = tuple[str, int | None]  # the node and slot to which a task is pinned, if any
Wanted = dict[Place, dict[str, tuple[Group, Needs]]]  # by the group's key


def shuffled(families: list[list[Variant]], seed: int) -> dict[str, tuple[Group, Needs]]:
    """In random order, so that a slow node does not look like a trend, and going first is no advantage."""
    generator, groups = random.Random(seed), []
    for family in families:
        needs = max((variant.needs for variant in family), key=lambda needs: needs.mpi_nodes)
        retries = max(variant.retries for variant in family)
        for repeat in range(max(variant.repeats for variant in family)):
            points = [variant.id for variant in family if repeat < variant.repeats]
            generator.shuffle(points)
            groups.append((Group(tuple(points), repeat, retries), needs))
    generator.shuffle(groups)
    return {group.key: (group, needs) for group, needs in groups}


def on_each_node(groups: dict[str, tuple[Group, Needs]], nodes: Sequence[str], config: Config) -> Wanted:
    """Every slot gets the same order, so that all are measured beside the same neighbours."""
    total = len(nodes) * sum(len(group.points) * needs.slots for group, needs in groups.values())
    if total > MAX_MEASUREMENTS:
        raise UsageError(f"{config.path}: on {len(nodes)} nodes, {too_large(total)}")
    slots = range(max(needs.slots for _, needs in groups.values()))
    by_slot = [{key: entry for key, entry in groups.items() if slot < entry[1].slots} for slot in slots]
    return {(node, slot): dict(by_slot[slot]) for node in nodes for slot in slots}


def assign(wanted: Wanted, context: SplitContext) -> tuple[dict[str, IndexedTask], dict[str, Needs]]:
    """Groups that an earlier deploy put in a task stay there. The others, which `wanted` keeps, get new tasks."""
    tasks, needs = {}, {}
    for name, old in context.previous.tasks.items():
        here, known = wanted.get((old.node, old.slot), {}), old.known
        kept = {group.key: here[group.key] for group in known if group.key in here}
        has_started = name in context.started
        if not has_started and (not kept or any(need.task_size != old.size for _, need in kept.values())):
            continue
        groups = [group._replace(retries=here.pop(group.key)[0].retries) for group in known if group.key in kept]
        retired = [group for group in known if group.key not in kept and has_started]
        tasks[name] = old._replace(groups=groups, retired=retired)
        if kept:
            needs[name] = next(iter(kept.values()))[1]
    taken = set(context.previous.used_names)
    names = (name for number in count() if (name := f"task_{number:04d}") not in taken)
    total = sum(len(group.points) for groups in wanted.values() for group, _ in groups.values())
    for (node, slot), remaining in wanted.items():
        alike = defaultdict(list)
        for group, need in remaining.values():
            alike[need].append(group)
        for need, groups in alike.items():
            # Only one slot may take a pinned task, so cutting it up would gain nothing.
            size = need.task_size or (measurements_in(groups) if node else total // MAX_TASKS + 1)
            for chunk in _chunks(groups, size):
                name = next(names)
                tasks[name], needs[name] = IndexedTask(chunk, [], node, slot, need.task_size), need
    return tasks, needs


def _chunks(groups: list[Group], size: int) -> Iterator[list[Group]]:
    chunk, measurements = [], 0
    for group in groups:
        chunk.append(group)
        measurements += len(group.points)
        if measurements >= size:
            yield chunk
            chunk, measurements = [], 0
    if chunk:
        yield chunk
