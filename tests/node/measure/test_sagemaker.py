import errno
import json
import os
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from clusterbench.node.format.dataset import Dataset, file_name
from clusterbench.node.measure.sagemaker import sagemaker_tree

FILE_BYTES = 1_500_001  # more than a pipe holds
WHOLE = b"".join(bytes([number]) * FILE_BYTES for number in range(3))
DATASET = Dataset("data", "digest", 3, FILE_BYTES, "recordio", "pipe", ["train", "test"], 2, {"batch-size": "010"})


@pytest.fixture
def tree(tmp_path):
    """Lays the tree out, and checks that no thread or descriptor outlives it."""
    for name in ("data", "ml"):
        (tmp_path / name).mkdir()
    (tmp_path / "data/manifest.json").write_text("{}")
    for number in range(3):
        (tmp_path / "data" / file_name(number, "recordio")).write_bytes(bytes([number]) * FILE_BYTES)

    @contextmanager
    def laid_out(**changes):
        threads, descriptors = set(threading.enumerate()), set(os.listdir("/dev/fd"))
        try:
            with sagemaker_tree(replace(DATASET, **changes), tmp_path, tmp_path / "ml", "/opt/ml") as variables:
                yield tmp_path / "ml/input/data", variables
        finally:
            assert set(threading.enumerate()) <= threads and len(os.listdir("/dev/fd")) <= len(descriptors)

    return laid_out


def test_the_tree_is_sagemakers(tree):
    with tree() as (data, variables):
        config = {path.stem: json.loads(path.read_text()) for path in (data.parent / "config").iterdir()}
        assert config["hyperparameters"] == {"batch-size": "010"}
        assert [channel["TrainingInputMode"] for channel in config["inputdataconfig"].values()] == ["Pipe", "Pipe"]
        assert config["resourceconfig"]["hosts"] == [config["resourceconfig"]["current_host"]] == ["algo-1"]
        assert sorted(path.name for path in data.iterdir() if path.is_fifo()) == [
            "test_0",
            "test_1",
            "train_0",
            "train_1",
        ]
        assert {"model", "output", "pipe_state"} <= set(os.listdir(data.parent.parent))
    assert variables["SM_INPUT_DIR"] == "/opt/ml/input" and variables["SM_HP_BATCH_SIZE"] == "010"
    assert variables["SM_CHANNEL_TEST"] == "/opt/ml/input/data/test"


def test_every_epoch_carries_the_files_back_to_back_and_only_once(tree):
    with tree(epochs=40) as (data, _):
        for epoch in range(40):
            assert (data / f"test_{epoch}").read_bytes() == WHOLE
        with pytest.raises(FileNotFoundError):
            (data / "test_0").read_bytes()


def test_a_half_read_fifo_holds_up_no_other(tree):
    with tree() as (data, _), (data / "train_0").open("rb") as half_read:
        start = half_read.read(10)
        assert (data / "train_1").read_bytes() == (data / "test_1").read_bytes() == WHOLE
        assert start + half_read.read() == WHOLE


@pytest.mark.parametrize(
    "reader", ["true", "head -c 5 train_0", ": < train_0", "exec 3< train_0; kill -9 $$", "rm train_0 test_0 test_1"]
)
def test_a_reader_that_gives_up_hangs_nothing(tree, reader):
    with tree() as (data, _):
        subprocess.run(["sh", "-c", reader], cwd=data, stdout=subprocess.DEVNULL)
        assert (data / "train_1").read_bytes() == WHOLE


def test_a_reader_that_stalls_or_an_error_in_the_caller_hangs_nothing(tree):
    with pytest.raises(KeyboardInterrupt), tree() as (data, _):
        stalled = subprocess.Popen(["sh", "-c", "exec < train_0; head -c 1; exec sleep 300"], cwd=data, stdout=-1)
        stalled.stdout.read(1)
        stalled.stdout.close()
        raise KeyboardInterrupt
    assert stalled.poll() is None
    stalled.kill()
    stalled.wait()


@pytest.mark.parametrize("mode", ["pipe", "file"])
@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 5)])
def test_a_short_feed_is_an_error(tree, tmp_path, mode, damage):
    damage(tmp_path / "data/file_000001.recordio")
    with pytest.raises(OSError, match="file_000001"), tree(mode=mode) as (data, _):
        subprocess.run(["sh", "-c", "cat train_0 train/*"], cwd=data, capture_output=True)


def test_file_mode_shows_the_data_files_alone(tree):
    with tree(mode="file") as (data, _):
        assert b"".join(path.read_bytes() for path in sorted((data / "train").iterdir())) == WHOLE


def test_a_file_system_without_sendfile_is_read_plainly(tree, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "sendfile", refuse)
    with tree() as (data, _):
        assert (data / "train_0").read_bytes() == WHOLE
