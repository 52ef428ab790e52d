"""Finding the partial logic files of a run, and saying which tasks should have left one and did not."""

from dataclasses import replace
from pathlib import Path

from clusterbench.node.format.plan import PARTIALS, REPLACED_PARTIALS, Layout
from clusterbench.results.model import Benchmark, Measurement, RunResults
from clusterbench.rundir.index import Index
from clusterbench.workloads.tensile.merge import merge
from clusterbench.workloads.tensile.split import task_order


def merge_partials(
    collected: RunResults, root: Path, layout: Layout, index: Index
) -> tuple[RunResults, dict[str, bytes]]:
    # A shard that gave a wrong answer has published its partial too, since nodes read no checks.
    partials = {
        shard.task: sorted(path for path in _partials_folder(shard, root, layout).glob("[!.]*") if path.is_file())
        for shard in collected.measurements
        if shard.status in ("ok", "no_metric")
    }
    in_order = [path for name in sorted(partials, key=task_order) for path in partials[name]]
    merged = merge(in_order, force=index.merging["force_merge"], trim=index.merging["trim"])
    expected, measurements = set(index.merging["expected"]), []
    for shard in collected.measurements:
        own = partials.get(shard.task, [])
        if damaged := [f"{path.relative_to(root)}: {merged.damaged[path]}" for path in own if path in merged.damaged]:
            shard = replace(shard, status="failed", values=(), reason=f"damaged partial {'; '.join(damaged)}")
        elif not own and shard.status == "ok" and shard.task in expected:
            reason = f"left no partial in {layout.results}/{shard.task}/{PARTIALS}"
            shard = replace(shard, status="failed", values=(), reason=reason)
        measurements.append(shard)
    warnings = [*collected.warnings, *merged.warnings]
    return replace(collected, measurements=measurements, logic=merged.summaries, warnings=warnings), merged.outputs


def _partials_folder(shard: Measurement, root: Path, layout: Layout) -> Path:
    """Those of the attempt that counts. If a later one published its own, it moved these aside."""
    later = shard.attempts[shard.attempts.index(shard.counted) + 1 :] if shard.counted else ()
    set_aside = (root / attempt.log.removesuffix(".log") / REPLACED_PARTIALS for attempt in later)
    return next(filter(Path.exists, set_aside), root / layout.results / shard.task / PARTIALS)


def adopt(root: Path, layout: Layout, run_name: str, results: list[str]) -> tuple[RunResults, Index]:
    """A folder that Tensile's own driver filled. It has no plan, so its tasks are the folders that it holds."""
    tasks = [path.name for path in (root / layout.tasks).glob("*") if path.is_dir()]
    tasks += [name for name in results if not Path(layout.final).is_relative_to(f"{layout.results}/{name}")]
    names = sorted(
        {name for name in tasks if name[0] != "." and not (root / layout.results / name).is_file()}, key=task_order
    )
    shards = [Measurement(name, run_name, {"shard": name}, 0, name, name, "ok") for name in names]
    expected = [name for name in names if _asks_for_logic(root / layout.tasks / name)]
    merging = {"force_merge": False, "trim": True, "expected": expected}
    return RunResults(run_name, [Benchmark(run_name, ("shard",))], shards), Index(merging=merging)


def _asks_for_logic(task: Path) -> bool:
    configs = list(task.glob("*.y*ml"))
    return not configs or any(b"\nLibraryLogic" in b"\n" + path.read_bytes() for path in configs)
