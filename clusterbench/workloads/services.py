"""Ordering the work so that a slot seldom has to start another service."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from clusterbench.node.format.plan import Group
from clusterbench.workloads.packed_points import PackedPoints


def services_of(group: Group, points: PackedPoints) -> tuple[str, ...]:
    """Their keys, with an empty one for the points that have none; nothing if no point has one."""
    keys = {points[key].service_key for key in group.points} if points.any_has("service") else set()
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
        keys.sort(key=lambda key: services.index(points[key].service_key))
        blocks.append(Group(tuple(keys), repeat, max(group.retries for group in own)))
    return blocks


def count_starts(groups: Iterable[Group], points: PackedPoints) -> int:
    """In one slot that takes these in turn."""
    return sum(bool(key) for key, _ in groupby(points[key].service_key for group in groups for key in group.points))
