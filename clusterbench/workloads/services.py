"""Ordering the work so that a slot seldom has to start another service."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

from clusterbench.node.format.plan import Group
from clusterbench.rundir.index import measurements_in
from clusterbench.workloads.packed_points import PackedPoints


def services_of(group: Group, points: PackedPoints) -> tuple[str, ...]:
    """The keys of their processes, with an empty one for the points that share none; nothing if no point does."""
    keys = {points[key].process_key(group.repeat) for key in group.points} if points.any_has("service") else set()
    return tuple(sorted(keys)) if any(keys) else ()


def merged(
    groups: Sequence[Group], points: PackedPoints, generator: random.Random, earlier: Iterable[Group] = ()
) -> list[Group]:
    """For groups whose variants differ in service, all with the same ones: one group for each repeat.

    Each service then serves all of its points before the switch, and the variants are still paired in one slot. The
    groups of an `earlier` deploy stay as they are, so that their measurements are reused.
    """
    unplaced, homes = {(key, group.repeat) for group in groups for key in group.points}, dict[tuple[str, int], str]()
    for group in earlier:
        if (members := {(key, group.repeat) for key in group.points}) <= unplaced:
            unplaced -= members
            homes |= dict.fromkeys(members, group.key)
    together = defaultdict(list)
    for group in groups:
        together[group.repeat, homes.get((group.points[0], group.repeat))].append(group)
    blocks = []
    for (repeat, _), own in together.items():
        keys, services = [key for group in own for key in group.points], list(services_of(own[0], points))
        generator.shuffle(keys)
        generator.shuffle(services)
        keys.sort(key=lambda key: services.index(points[key].process_key(repeat)))
        blocks.append(Group(tuple(keys), repeat, max(group.retries for group in own)))
    return blocks


def task_size_for(groups: list[Group], slots: int, kinds: int) -> int:
    """For groups that share their services, beside so many kinds of work: as few tasks as still keep all slots busy."""
    return math.ceil(measurements_in(groups) / math.ceil(slots / kinds))


def count_starts(groups: Iterable[Group], points: PackedPoints) -> int:
    """In one slot that takes these in turn."""
    starts, running = 0, ""
    for point, repeat in ((points[key], group.repeat) for group in groups for key in group.points):
        earlier, running = running, point.process_key(repeat)
        starts += bool(point.service) and (not running or running != earlier)
    return starts
