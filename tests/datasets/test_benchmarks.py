import csv
import os
import re
import subprocess
import sys

import pytest

from clusterbench.datasets.hyperparameters import parse
from clusterbench.errors import ClusterbenchError
from clusterbench.shipped import shipped
from tests.datasets.feeds import data_files, fed, flip, staged

READERS = """
from clusterbench.datasets.reader import pipe_dataset

def lossy(channel, lose):
    return pipe_dataset(channel).skip(lose)

def endless(channel):
    return pipe_dataset(channel, batch_size=2).take(1).cache().repeat()
"""


@pytest.fixture
def benchmark(tmp_path):
    """Run one over 28 records of 166 bytes, check its exit status, and return what it printed."""
    (tmp_path / "readers.py").write_text(READERS)

    def run(name, status=0, python_options=(), keys=None, **hyperparameters):
        command = [sys.executable, *python_options, "-m", "clusterbench.datasets.benchmarks", name]
        with fed(tmp_path, staged(tmp_path, hyperparameters=hyperparameters, **keys or {})):
            variables = {"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": str(shipped("configs").parent)}
            done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert ("total:" in done.stdout) == (status == 0)
        return done.stderr.splitlines()[-1] if status else done.stdout

    return run


def readings(output):
    lines = re.findall(r"^(?:epoch \d+|total): (.*)", output, re.MULTILINE)
    return [{name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", line)} for line in lines]


def settings(**texts):
    return parse({"dimension": "65536", "records_per_epoch": "10", **texts}, default_batch_size=50)


@pytest.mark.parametrize(
    ("texts", "batches"),
    [
        ({}, 11),
        ({"dimension": "16"}, 20),
        ({"prefetch_size": "1000"}, 20),
        ({"prefetch_size": "0"}, 0),
        ({"prefetch_size": "1"}, 1),
        ({"prefetch_size": "1000", "prefetch_bytes": "50000000"}, 2),
    ],
)
def test_the_default_prefetch_is_bounded_in_bytes_and_a_given_one_is_honoured(texts, batches):
    assert settings(**texts).prefetch_batches == batches


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"batchsize": "5"}, "did you mean 'batch_size'"),
        ({"batch_size": "0"}, "from 1 up"),
        ({"prefetch_size": "1e3"}, "from 0 up"),
        ({"device": "tpu"}, "choose from gpu, cpu"),
        ({"record_format": "csv"}, "choose from RecordIO"),
    ],
)
def test_a_bad_hyperparameter_is_explained(texts, message):
    with pytest.raises(ClusterbenchError, match=message):
        settings(**texts)


@pytest.mark.parametrize("mode", ["pipe", "file"])
def test_the_drain_needs_only_python_and_checks_its_bytes(benchmark, mode):
    output = benchmark("drain", python_options=["-S"], keys={"epochs": "2", "mode": mode})
    assert [reading["bytes"] for reading in readings(output)] == [28 * 176, 28 * 176, 56 * 176]
    assert "read 4928 bytes" in benchmark("drain", status=1, keys={"mode": mode}, bytes_per_epoch="5000")


def test_without_tensorflow_the_extra_is_named(benchmark):
    assert 'pip install ".[tensorflow]"' in benchmark("input-only", status=2, python_options=["-S"])


@pytest.mark.cluster
def test_gpu_load_shares_batches_among_devices_and_reports_each_epoch(benchmark):
    keys = {"epochs": "2", "format": "tfrecord"}
    output = benchmark("gpu-load", keys=keys, device="cpu", parallel_gpu_loads="2")
    assert re.findall(r"(\d+) records reached /device:(\S+)", output) == [("15", "CPU:0"), ("13", "CPU:1")] * 2
    first, second, total = readings(output)
    assert (first["records"], second["bytes"], total["records"], total["bytes"]) == (28, 28 * 166, 56, 56 * 166)
    assert total["seconds"] == pytest.approx(first["seconds"] + second["seconds"], abs=1e-5)
    assert total["bytes_per_second"] == pytest.approx(total["bytes"] / total["seconds"], rel=0.01)


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("name", "hyperparameters", "message"),
    [
        ("gpu-load", {}, "sees 0 GPUs and needs 1"),
        ("input-only", {"reader": "readers:lossy", "reader_lose": "1"}, "read 27 records, but the dataset has 28"),
        ("input-only", {"reader": "readers.endless"}, "read at least 50 records"),
    ],
)
def test_what_would_mislead_is_a_failure(benchmark, name, hyperparameters, message):
    assert message in benchmark(name, status=1, **hyperparameters)


@pytest.mark.cluster
def test_corruption_stops_the_benchmark_at_its_offset(benchmark, tmp_path):
    flip(data_files(tmp_path / staged(tmp_path).folder)[0], 176)
    assert re.fullmatch(r"epoch 0: \S+/elizabeth_0: byte 176: expected [^/]*", benchmark("input-only", status=1))


@pytest.mark.cluster
def test_the_shipped_config_runs(clusterbench, tmp_path):
    text = (shipped("configs") / "pipemode.yaml").read_text()
    for large, small in ("epochs: 2", "epochs: 2\n      dimension: 16\n      copies: 1"), ("[5, 50, 200]", "[50]"):
        assert large in text
        text = text.replace(large, small)
    (tmp_path / "small.yaml").write_text(text)
    clusterbench("deploy", "small.yaml", "run", "--cluster-backend=local", "--set", "repeats=1")
    with (tmp_path / "run/Results/Final/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert sorted(row["benchmark"] for row in rows) == ["drain"] * 2 + ["input-only"] * 2
    for row in rows:
        records = {"1GB.100MBFiles": 400, "1GB.1MBFiles": 200}[row["data"]]
        assert float(row["records_per_second"]) * float(row["read_seconds"]) == pytest.approx(records, rel=0.05)
        assert float(row["read_seconds"]) < float(row["seconds"])
