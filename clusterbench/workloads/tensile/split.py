"""Cut Tensile configs into shards, keeping those of earlier deploys that still fit."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clusterbench.workloads.tensile.config import FINAL, SIZES, SizeEntry, SizeGroup, TensileConfig
from clusterbench.workloads.tensile.nodes import NodeLoader, serialize
from clusterbench.workloads.tensile.plain import frozen, load
from clusterbench.workloads.tensile.sizes import Work, total

# One entry to tune, as (everything but the sizes, the entry). A group without sizes is one job, with None.
Job = tuple[Hashable, Hashable]


@dataclass(frozen=True, slots=True)
class Shard:
    name: str
    text: bytes
    cost: int  # This counts the multiply-adds of all its sizes.
    sizes: int  # A Range counts as all the sizes that it stands for.
    expects_partial: bool


def task_order(name: str) -> tuple[str, int]:
    """The stem and the number, so that 10000 sorts after 9999."""
    stem, _, number = name.rpartition("_")
    return (stem, int(number)) if number.isdecimal() else (name, -1)


def split(
    configs: Sequence[TensileConfig], task_size: int, existing: Mapping[str, bytes], taken: Collection[str]
) -> list[Shard]:
    """Shards that hold every entry once, in task order.

    `existing` holds the shards that may be kept; of two that overlap, the one listed first is. New shards are
    numbered above every name in `taken`.
    """
    groups = [
        (config, group, _jobs(group))
        for config in configs
        # Tensile's own driver drops a problem without groups. Ours come last, so that the other numbers agree.
        for group in sorted(config.groups, key=lambda group: group.parameters is None)
    ]
    shards, covered = _reusable_shards(existing, groups)
    highest = dict(sorted(map(task_order, [*taken, *existing])))
    for config, group, jobs in groups:
        stem = config.path.stem
        for entries in _cut(group, jobs, covered, task_size):
            highest[stem] = highest.get(stem, -1) + 1
            if entries is not None:
                work = total([group.default_work, *(entry.work for entry in entries)])
                shards.append(_shard(f"{stem}_{highest[stem]:04}", serialize(group.document(entries)), work, config))
    return sorted(shards, key=lambda shard: task_order(shard.name))


def _shard(name: str, text: bytes, work: Work, config: TensileConfig) -> Shard:
    return Shard(name, text, work.cost, work.sizes, config.writes_logic and work.sizes > 0)


def _jobs(group: SizeGroup) -> list[Job]:
    """One job for each entry, MinStride included."""
    strides = [entry for entry in group.entries if not entry.is_size]
    one_size = [entry for entry in group.entries if entry.is_size][:1]
    [(setting, _)] = _jobs_in(NodeLoader().value_of(group.document([*strides, *one_size])))
    return [(setting, frozen(entry.value)) for entry in group.entries] or [(setting, None)]


def _jobs_in(shard: Any) -> list[Job]:
    try:
        [[problem_type, group]] = shard["BenchmarkProblems"]
        first, *others = group[FINAL]
        sizes = [entry for entry in first[SIZES] if "MinStride" not in entry]
    except (LookupError, TypeError, ValueError):
        sizes = []
    if not sizes:
        return [(frozen(shard), None)]
    first = first | {SIZES: [entry for entry in first[SIZES] if "MinStride" in entry]}
    setting = frozen(shard | {"BenchmarkProblems": [[problem_type, group | {FINAL: [first, *others]}]]})
    return [(setting, frozen(entry)) for entry in sizes]


def _reusable_shards(
    existing: Mapping[str, bytes], groups: Sequence[tuple[TensileConfig, SizeGroup, list[Job]]]
) -> tuple[list[Shard], Counter[Job]]:
    """The existing shards whose every job is still wanted, and the jobs that they cover."""
    wanted = Counter(job for _, _, jobs in groups for job in jobs)
    origins = {
        job: (config, work)
        for config, group, jobs in groups
        for job, work in zip(jobs, [entry.work for entry in group.entries] or [group.default_work], strict=True)
    }
    settings = {setting: setting for setting, _ in wanted}
    kept, covered = [], Counter[Job]()
    for name, text in existing.items():
        try:
            found = _jobs_in(load(text))
        except ValueError:
            continue  # The shard is damaged, so its entries are sharded anew.
        setting = settings.get(found[0][0])  # Comparing the config's own object with itself is much faster.
        held = Counter((setting, entry) for _, entry in found)
        if all(covered[job] + count <= wanted[job] for job, count in held.items()):
            covered.update(held)
            configs, works = zip(*(origins[job] for job in held.elements()), strict=True)
            kept.append(_shard(name, text, total(works), configs[0]))
    return kept, covered


def _cut(group: SizeGroup, jobs: list[Job], covered: Counter[Job], task_size: int) -> Iterator[list[SizeEntry] | None]:
    """The entries of each new shard; None skips a number. Each job seen is subtracted from `covered`."""

    def is_new(job: Job) -> bool:
        covered[job] -= 1
        return covered[job] < 0

    if not group.entries:
        if is_new(jobs[0]):
            yield []
        return
    left = [entry for entry, job in zip(group.entries, jobs, strict=True) if is_new(job)]
    strides = [entry for entry in left if not entry.is_size]
    if len(left) < len(group.entries):
        left = [entry for entry in left if entry.is_size]
    # On a first deploy MinStride takes a place in the cut, as in Tensile's driver; but every shard needs it.
    for start in range(0, len(left), task_size):
        sizes = [entry for entry in left[start : start + task_size] if entry.is_size]
        yield [*strides, *sizes] if sizes else None
