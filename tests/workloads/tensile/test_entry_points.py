"""The two programs that honour the container contract, run on the host."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from clusterbench.shipped import shipped
from clusterbench.workloads.tensile.config import read_configs
from clusterbench.workloads.tensile.merge import merge
from clusterbench.workloads.tensile.split import split

STAND_IN = shipped("configs") / "tensile-cpu"


def run(command, folder, configs, **env):
    for name in ("TASK", "RESULT", "LOG"):
        (folder / f"{name} dir").mkdir(parents=True)
        env[f"CLUSTERBENCH_{name}_DIR"] = str(folder / f"{name} dir")
    for name, text in configs.items():
        (folder / "TASK dir" / name).write_bytes(text)
    done = subprocess.run(command, env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (folder / "LOG dir/runlog.log").read_text() == done.stdout
    return done


@pytest.fixture
def entry_point(tmp_path):
    """The image's entry point, beside a Tensile that reports its arguments and exits with $STATUS."""
    (tmp_path / "Tensile").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\necho complaint >&2\nexit "$STATUS"\n')
    (tmp_path / "Tensile").chmod(0o755)
    return ["bash", shutil.copy(shipped("docker") / "tensile/run.sh", tmp_path)]


@pytest.mark.parametrize(("name", "status"), [("a b.yaml", 0), ("a.yml", 7)])
def test_the_image_returns_tensiles_status_and_logs_both_streams(entry_point, tmp_path, name, status):
    done = run(entry_point, tmp_path, {name: b""}, STATUS=str(status))
    assert done.returncode == status
    assert done.stdout.splitlines() == [
        f"{tmp_path}/TASK dir/{name}",
        f"{tmp_path}/RESULT dir",
        f"--prebuilt-client={tmp_path}/tensile_client",
        "complaint",
    ]


@pytest.mark.parametrize("configs", [{}, {"a.yaml": b"", "b.yaml": b""}])
def test_both_programs_need_exactly_one_config(entry_point, tmp_path, configs):
    for number, command in enumerate([entry_point, ["sh", STAND_IN / "run.sh"]]):
        done = run(command, tmp_path / str(number), configs)
        assert done.returncode == 2
        assert "exactly one" in done.stdout


def tune(config, folder):
    shards = split(read_configs(config), 2, {}, ())
    return [run(["sh", STAND_IN / "run.sh"], folder / s.name, {f"{s.name}.yaml": s.text}) for s in shards]


def merged(folder):
    result = merge(sorted(folder.glob("*/RESULT dir/3_LibraryLogic/*")), force=False, trim=True)
    assert not result.damaged
    assert not result.warnings
    return {summary.file: summary.best for summary in result.summaries}


def write_config(folder, sizes, logic=True, **problem):
    group = {"BenchmarkFinalParameters": [{"ProblemSizes": sizes}]}
    data = {"BenchmarkProblems": [[{"OperationType": "GEMM", "DataType": "s"} | problem, group]]}
    (folder / "c.yaml").write_text(yaml.safe_dump(data | ({"LibraryLogic": None} if logic else {})))
    return folder / "c.yaml"


def test_the_example_gives_the_fastest_timed_kernel_for_every_size(tmp_path):
    runs = tune(STAND_IN / "tensile-cpu.yaml", tmp_path)
    assert [done.returncode for done in runs] == [0, 0, 0]
    outputs = merged(tmp_path)
    assert {file: [size for size, _, _ in best] for file, best in outputs.items()} == {
        "cpu_Cijk_Ailk_Bljk_DB.yaml": [
            (2, 2, 4, 256),
            (8, 8, 1, 16),
            (16, 16, 1, 16),
            (24, 24, 1, 16),
            (32, 32, 1, 32),
            (128, 2, 1, 16),
        ],
        "cpu_Cijk_Alik_Bljk_DB.yaml": [(32, 32, 1, 32), (64, 16, 1, 2)],
    }
    for size, efficiency, kernel in outputs["cpu_Cijk_Alik_Bljk_DB.yaml"]:
        timings = re.findall(rf"{re.escape(str(list(size)))} (\S+) (\S+) GFLOP/s", runs[2].stdout)
        speeds = {name: float(speed) for name, speed in timings}
        assert len(speeds) == 4
        assert speeds[kernel] == efficiency == max(speeds.values()) > 0


def test_the_stand_in_reads_block_lists_aliases_and_growing_ranges_once_split(tmp_path):
    size = [3, 2, 5]
    sizes = [{"Exact": size}, {"Exact": {"sizes": size}}, {"Range": [[1, 1, 1, 5], [2]]}]
    assert [done.returncode for done in tune(write_config(tmp_path, sizes), tmp_path)] == [0, 0]
    best = merged(tmp_path)["Tensile_Cij_Aik_Bjk_SB.yaml"]
    assert [size[:3] for size, _, _ in best] == [(1, 2, 1), (2, 2, 2), (3, 2, 5), (4, 2, 4)]


def test_the_stand_in_writes_no_logic_unless_asked(tmp_path):
    [done] = tune(write_config(tmp_path, [{"Exact": [2, 2, 2]}], logic=False), tmp_path)
    assert (done.returncode, merged(tmp_path)) == (0, {})


@pytest.mark.parametrize(
    ("sizes", "problem", "why"),
    [
        ([{"Exact": [4096, 4096, 4096]}], {}, "too large"),
        ([{"Exact": [2, 2, 2]}], {"Batched": True}, "give 4 numbers"),
        ([{"Exact": [2, 2, 2]}], {"DataType": "h"}, "DataType s or d"),
        ([{"Conv": {"n": 1}}], {}, "use Exact or Range"),
        (None, {}, "no sizes"),
    ],
)
def test_the_stand_in_fails_on_what_it_cannot_time(tmp_path, sizes, problem, why):
    [done] = tune(write_config(tmp_path, sizes, **problem), tmp_path)
    assert (done.returncode, merged(tmp_path)) == (1, {})
    assert why in done.stdout
