"""Merging Tensile logic files, beside only parsing them. Needs CLUSTERBENCH_TEST_DATA."""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml
from ratios import Ratio, show

from clusterbench.workloads.tensile.merge import merge

PARTIALS = 200
Table = dict[tuple[int, ...], tuple[float, dict[str, Any]]]


def cut(logic: list[Any]) -> list[str]:
    """Equal runs of the table, each with the solutions that it uses."""
    pieces = []
    for piece in range(PARTIALS):
        rows = logic[7][piece * len(logic[7]) // PARTIALS : (piece + 1) * len(logic[7]) // PARTIALS]
        used = sorted({position for _, (position, _) in rows})
        solutions = [logic[5][old] | {"SolutionIndex": new, "Copy": "COPY"} for new, old in enumerate(used)]
        table = [[[*size[:2], f"BATCH{size[2]}", *size[3:]], [used.index(at), speed]] for size, (at, speed) in rows]
        data = [*logic[:5], solutions, logic[6], table, *logic[8:]]
        pieces.append(yaml.dump(data, Dumper=yaml.CSafeDumper, default_flow_style=None))
    return pieces


def write(pieces: list[str], copies: int, folder: Path, name: str) -> list[Path]:
    """Each further copy has sizes and kernels of its own, so that the output grows with the input."""
    paths = []
    for copy in range(copies):
        for number, text in enumerate(pieces):
            paths.append(folder / f"{copy}_{number}" / name)
            paths[-1].parent.mkdir()
            batch_prefix = f"{copy}000" if copy else ""
            paths[-1].write_text(text.replace("COPY", str(copy)).replace("BATCH", batch_prefix))
    return paths


def fold(table: Table, logic: list[Any]) -> None:
    """The merge rule at its plainest, to check the result."""
    for size, (position, speed) in logic[7]:
        key = tuple(size[:-4] if len(size) >= 8 else size)
        if key not in table or speed > table[key][0]:
            solution = logic[5][position] | {"SolutionIndex": 0, "SolutionNameMin": ""}
            if solution.get("StaggerU") == 0:
                solution |= {"StaggerUMapping": 0, "StaggerUStride": 0, "_staggerStrideShift": 0}
            table[key] = speed, solution


def timed_merge(paths: list[Path]) -> tuple[float, bytes, int]:
    start = time.process_time()
    merged = merge(paths, force=False, trim=True)
    seconds = time.process_time() - start
    assert not merged.damaged
    [output] = merged.outputs.values()
    return seconds, output, len(merged.summaries[0].best)


def measure() -> list[Ratio]:
    [source] = (Path(os.environ["CLUSTERBENCH_TEST_DATA"]) / "tensile/large").glob("*.yaml")
    pieces = cut(yaml.load(source.read_bytes(), yaml.CSafeLoader))
    with tempfile.TemporaryDirectory() as folder:
        paths = write(pieces, 10, Path(folder), source.name)
        ours, output, sizes = timed_merge(paths[:PARTIALS])
        tenfold, _, tenfold_sizes = timed_merge(paths)
        parsing = 0.0
        expected: Table = {}
        for path in paths[:PARTIALS]:
            start = time.process_time()
            partial = yaml.load(path.read_bytes(), yaml.CSafeLoader)
            parsing += time.process_time() - start
            fold(expected, partial)
    got: Table = {}
    fold(got, yaml.load(output, yaml.CSafeLoader))
    assert got == expected
    assert (sizes, tenfold_sizes) == (len(expected), 10 * len(expected))
    return [
        Ratio(f"Merge {PARTIALS} Tensile partials", "only parsing them with CSafeLoader", ours, parsing, "CPU s", 0.5),
        Ratio(f"Merge {10 * PARTIALS} Tensile partials", f"10 merges of {PARTIALS}", tenfold, 10 * ours, "CPU s", 0.8),
    ]


if __name__ == "__main__":
    show(measure())
