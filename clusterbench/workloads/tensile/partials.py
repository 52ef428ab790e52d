"""Finding the partial logic files of a run, and saying which tasks should have left one and did not."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from clusterbench.errors import UsageError
from clusterbench.node.format.partials import PARTIALS, REPLACED_PARTIALS
from clusterbench.node.format.plan import Layout
from clusterbench.run_results.load import Outputs
from clusterbench.run_results.model import Measurement, RunResults
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index
from clusterbench.workloads.tensile.merge import merge, readable
from clusterbench.workloads.tensile.split import task_order


class Partials(Outputs):
    files = (f"{PARTIALS}/*", f"*/{REPLACED_PARTIALS}/*")

    def check(self, results: RunResults, root: Path, layout: Layout, index: Index) -> RunResults:
        partials, damaged = _find(results, root, layout), dict[Path, str]()
        for _ in readable([path for paths in partials.values() for path in paths], damaged):
            pass
        return _with_failures(results, partials, damaged, root, layout, index)

    def merge(
        self, results: RunResults, root: Path, layout: Layout, index: Index
    ) -> tuple[RunResults, dict[str, bytes]]:
        partials = _find(results, root, layout)
        in_order = [path for name in sorted(partials, key=task_order) for path in partials[name]]
        merged = merge(in_order, force=index.merging["force_merge"], trim=index.merging["trim"])
        results = _with_failures(results, partials, merged.damaged, root, layout, index)
        return replace(results, logic=merged.summaries, warnings=[*results.warnings, *merged.warnings]), merged.outputs


def _find(results: RunResults, root: Path, layout: Layout) -> dict[str, list[Path]]:
    """By task. A shard with a wrong answer has published a partial too, since nodes read no checks; it is left out."""
    return {
        shard.task: sorted(path for path in _partials_folder(shard, root, layout).glob("[!.]*") if path.is_file())
        for shard in results.measurements
        if shard.status in ("ok", "no_metric")
    }


def _with_failures(
    results: RunResults,
    partials: Mapping[str, list[Path]],
    damaged: Mapping[Path, str],
    root: Path,
    layout: Layout,
    index: Index,
) -> RunResults:
    expected, measurements = set(index.merging["expected"]), []
    for shard in results.measurements:
        own = partials.get(shard.task, [])
        if causes := [f"{path.relative_to(root)}: {damaged[path]}" for path in own if path in damaged]:
            shard = replace(shard, status="failed", values=(), reason=f"damaged partial {'; '.join(causes)}")
        elif not own and shard.status == "ok" and shard.task in expected:
            reason = f"left no partial in {layout.results}/{shard.task}/{PARTIALS}"
            shard = replace(shard, status="failed", values=(), reason=reason)
        measurements.append(shard)
    return replace(results, measurements=measurements)


def _partials_folder(shard: Measurement, root: Path, layout: Layout) -> Path:
    """Those of the attempt that counts. If a later one published its own, it moved these aside."""
    later = shard.attempts[shard.attempts.index(shard.counted) + 1 :] if shard.counted else ()
    set_aside = (root / attempt.log.removesuffix(".log") / REPLACED_PARTIALS for attempt in later)
    return next(filter(Path.exists, set_aside), root / layout.results / shard.task / PARTIALS)


def load_upstream(
    directory: RunDirectory, layout: Layout, merging: dict[str, Any]
) -> tuple[RunResults, dict[str, bytes]]:
    """A folder that Tensile's own driver has filled. It has no plan, so its tasks are the folders that it holds."""
    name, finished = directory.root.rpartition("/")[2], directory.names(layout.results)
    parts = [layout.tasks, *(f"{layout.results}/{task}/{PARTIALS}" for task in finished)]
    with directory.host.mirror(directory.root, parts) as root:
        found = {path.name for path in (root / layout.tasks).glob("*") if path.is_dir()}
        found |= {task for task in finished if not Path(layout.final).is_relative_to(f"{layout.results}/{task}")}
        tasks = sorted(
            (task for task in found if task[0] != "." and not (root / layout.results / task).is_file()), key=task_order
        )
        if not tasks:
            raise UsageError(f"{directory}: holds no manifest and no Tensile tasks; check the path, or deploy first")
        shards = [Measurement(task, name, {"shard": task}, 0, task, task, "ok") for task in tasks]
        expected = [task for task in tasks if _asks_for_logic(root / layout.tasks / task)]
        index = Index(merging={"force_merge": False, "trim": True, "expected": expected} | merging)
        return Partials().merge(
            RunResults(name, [Benchmark(name, ("shard",), question="")], shards), root, layout, index
        )


def _asks_for_logic(task: Path) -> bool:
    configs = list(task.glob("*.y*ml"))
    return not configs or any(b"\nLibraryLogic" in b"\n" + path.read_bytes() for path in configs)
