"""Tensile as a workload: each shard is a task of one measurement, whose result is a partial logic file."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from clusterbench.node.contracts import PARTIALS
from clusterbench.node.plan import Group, Layout, Pool, digest
from clusterbench.workloads.collected import Benchmark, Collected, Measurement
from clusterbench.workloads.index import Assignment, Index, Listed
from clusterbench.workloads.points import Readings, make_point, point_id, surroundings
from clusterbench.workloads.tensile.config import TensileConfig, read_configs
from clusterbench.workloads.tensile.merge import merge
from clusterbench.workloads.tensile.split import split, task_order
from clusterbench.workloads.workload import Situation, Split

if TYPE_CHECKING:
    from clusterbench.config.load import Config

DEFAULT_TASK_SIZE = 10


class Tensile:
    def __init__(self) -> None:
        self._configs: list[TensileConfig] = []

    def check(self, config: Config) -> list[str]:
        self._configs = read_configs(config.path)
        return [warning for problems in self._configs for warning in problems.warnings]

    def split(self, config: Config, situation: Situation) -> Split:
        ((_, settings),) = config.benchmarks[0].points()
        common, previous = make_point(config.name, {}, settings, situation.supplies), situation.previous
        task_size = settings.task_size or DEFAULT_TASK_SIZE

        def path(name: str) -> str:
            return f"{config.site.layout.tasks}/{name}/{name}.yaml"

        def group(name: str, text: bytes) -> Group:
            key = point_id(common, name, digest(text), settings.slots, surroundings(config, situation.backend))
            return Group((key,), 0, settings.retries)

        # A shard covers its sizes only as long as it would be run in the same way.
        candidates = [
            name for name, old in previous.tasks.items() if name in situation.started or old.size == task_size
        ]
        candidates.sort(key=lambda name: (not previous.tasks[name].groups, task_order(name)))
        texts = situation.read([path(name) for name in candidates])
        existing = {
            name: texts[path(name)]
            for name in candidates
            if path(name) in texts
            and group(name, texts[path(name)]).key in {old.key for old in previous.tasks[name].known}
        }
        shards = split(self._configs, task_size, existing, previous.used_names)
        groups = {shard.name: group(shard.name, shard.text) for shard in shards}
        tasks = {
            shard.name: Assignment(
                [groups[shard.name]],
                [],
                "",
                None,
                previous.tasks[shard.name].size if shard.name in existing else task_size,
            )
            for shard in sorted(shards, key=lambda shard: -shard.cost)
        }
        for name, old in previous.tasks.items():
            if name in situation.started and name not in tasks:
                tasks[name] = old._replace(groups=[], retired=old.known)
        readings = Readings()
        index = Index(
            [Benchmark(config.name, ("shard",))],
            readings.all,
            [Listed(groups[name].points[0], 0, [name], readings.position(settings), common.image) for name in groups],
            tasks,
            sorted({*previous.used_names, *tasks}),
            {**config.site.tensile.model_dump(), "expected": [shard.name for shard in shards if shard.expects_partial]},
        )
        return Split(
            index,
            {groups[name].points[0]: replace(common, label=name, shard=path(name)) for name in groups},
            dict.fromkeys(groups, Pool(f"slots{settings.slots}", settings.slots)),
            {path(shard.name): shard.text for shard in shards if shard.name not in existing},
        )

    def merge(
        self, collected: Collected, root: Path, layout: Layout, index: Index
    ) -> tuple[Collected, dict[str, bytes]]:
        partials = {
            shard.task: sorted(
                path for path in (root / layout.results / shard.task / PARTIALS).glob("[!.]*") if path.is_file()
            )
            for shard in collected.measurements
        }
        in_order = [path for name in sorted(partials, key=task_order) for path in partials[name]]
        merged = merge(in_order, force=index.merging["force_merge"], trim=index.merging["trim"])
        expected, measurements = set(index.merging["expected"]), []
        for shard in collected.measurements:
            own = partials[shard.task]
            if damaged := [
                f"{path.relative_to(root)}: {merged.damaged[path]}" for path in own if path in merged.damaged
            ]:
                shard = replace(shard, status="failed", values=(), reason=f"damaged partial {'; '.join(damaged)}")
            elif own and shard.status == "missing":  # a partial is published only on success, so it is proof enough
                shard = replace(shard, status="ok", reason="")
            elif not own and shard.status == "ok" and shard.task in expected:
                reason = f"left no partial in {layout.results}/{shard.task}/{PARTIALS}"
                shard = replace(shard, status="failed", values=(), reason=reason)
            measurements.append(shard)
        warnings = [*collected.warnings, *merged.warnings]
        return replace(collected, measurements=measurements, logic=merged.summaries, warnings=warnings), merged.outputs


def adopt(root: Path, layout: Layout, run_name: str, results: list[str]) -> tuple[Collected, Index]:
    """A folder that Tensile's own driver filled. It has no plan, so its tasks are the folders that it holds."""
    tasks = [path.name for path in (root / layout.tasks).glob("*") if path.is_dir()]
    tasks += [name for name in results if not Path(layout.final).is_relative_to(f"{layout.results}/{name}")]
    names = sorted(
        {name for name in tasks if name[0] != "." and not (root / layout.results / name).is_file()}, key=task_order
    )
    shards = [Measurement(name, run_name, {"shard": name}, 0, name, name, "ok") for name in names]
    expected = [name for name in names if _asks_for_logic(root / layout.tasks / name)]
    merging = {"force_merge": False, "trim": True, "expected": expected}
    return Collected(run_name, [Benchmark(run_name, ("shard",))], shards), Index(merging=merging)


def _asks_for_logic(task: Path) -> bool:
    configs = list(task.glob("*.y*ml"))
    return not configs or any(b"\nLibraryLogic" in b"\n" + path.read_bytes() for path in configs)
