"""Matching a series with that of another run, allowing for what differs between two runs by itself."""

from collections.abc import Sequence
from statistics import median

from clusterbench.stats.changes import Allowance, Match, rounding_between
from clusterbench.stats.power import unpaired_repeats_needed
from clusterbench.stats.series import Series, can_fail_run

# With these, at most one suite of 20 unchanged benchmarks in 20 fails on real noise; see docs/methods.md.
OTHER_NODES = Allowance(0.25, "on other nodes")
OTHER_DAYS = Allowance(0.15, "over two days apart")
FEW_PROCESSES = Allowance(0.15, "with so few processes of a service")
DAY = 86400

Sides = tuple[Series, Series]  # BASE's and NEW's


def unpaired_matches(shared: Sequence[Sides], min_effects: Sequence[float], with_allowance: bool) -> list[Match]:
    needed = unpaired_repeats_needed(sum(can_fail_run(new.metric) for _, new in shared))
    before, after = nodes_of(shared)
    matches = []
    for (base, new), min_effect in zip(shared, min_effects, strict=True):
        samples, allowance = _samples(base, new, needed, before == after)
        rounding = rounding_between(base, new)
        allowance = allowance if with_allowance else None
        matches.append(Match(new, "BASE", *samples, min_effect, None, rounding, allowance, base))
    return matches


def nodes_of(shared: Sequence[Sides]) -> tuple[set[str], set[str]]:
    """Those of BASE and of NEW, where both have values."""
    both = [sides for sides in shared if all(each.values for each in sides)]
    before, after = ({node for sides in both for each in sides[side].sources for node in each.nodes} for side in (0, 1))
    return before, after


def share_no_node(sides: Sides) -> bool:
    before, after = nodes_of([sides])
    return bool(before) and before.isdisjoint(after)


def _samples(
    base: Series, new: Series, needed: int, has_same_nodes: bool
) -> tuple[tuple[list[float], list[float]], Allowance | None]:
    """A node counts once, or else a process, if both sides have the `needed` number. The rest needs an allowance."""
    by_node, by_process = (base.node_medians(), new.node_medians()), (base.process_medians(), new.process_medians())
    if min(map(len, by_node)) >= needed:
        return by_node, None
    samples = by_process if min(map(len, by_process)) >= needed else (base.values, new.values)
    if not has_same_nodes or share_no_node((base, new)):
        return samples, OTHER_NODES
    if round(_days_between(base, new)) > 2:
        return samples, OTHER_DAYS
    return samples, None if samples == by_process else FEW_PROCESSES


def _days_between(base: Series, new: Series) -> float:
    starts = [[each.counted.started for each in series.sources if each.counted] for series in (base, new)]
    return abs(median(starts[1]) - median(starts[0])) / DAY if all(starts) else 0
