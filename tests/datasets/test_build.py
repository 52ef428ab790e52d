import os
import signal
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from clusterbench.datasets.build import build
from clusterbench.datasets.example import envelope
from clusterbench.datasets.formats import FORMATS
from clusterbench.datasets.shape import NAMED, Shape
from clusterbench.datasets.stores import FolderStore
from clusterbench.datasets.synthetic import generate
from clusterbench.datasets.verify import verify
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.progress import Progress
from tests.datasets.feeds import data_files, flip
from tests.lab import wait_until

SHAPE = Shape(dimension=16, records=5, files=3, copies=2)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def identities(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in data_files(folder)}


def test_the_named_datasets_have_their_documented_sizes():
    assert [shape.total_bytes for shape in NAMED.values()] == [1_048_680_000] * 2 + [52_434_000_000] * 2
    assert [shape.total_files for shape in NAMED.values()] == [10, 1000, 500, 50_000]
    assert Shape(records=1, format="tfrecord").file_bytes == 524_347


@pytest.mark.parametrize("name", ["recordio", "tfrecord"])
def test_a_file_is_as_large_as_predicted(name):
    for dimension, records, classes in (1, 17_000, 20_000), (11, 300, 129), (15, 128, 128), (2043, 131, 1000):
        shape = Shape(dimension, records, classes=classes, format=name)
        assert sum(map(len, generate(shape, 0))) == shape.file_bytes


@pytest.mark.parametrize(("classes", "means"), [(1, [0]), (2, [-1, 0]), (5, [-2, -1, 0, 1, 2])])
def test_each_class_is_a_unit_gaussian_about_its_own_mean(tmp_path, classes, means):
    build(Shape(dimension=40_000, records=23, files=2, classes=classes), FolderStore(tmp_path))
    firsts = set()
    for path in data_files(tmp_path):
        with path.open("rb") as file:
            for number, record in enumerate(FORMATS["recordio"].read(file)):
                before, after = envelope(320_000, number % classes)
                assert record.startswith(before) and record.endswith(after)
                values = np.frombuffer(record[len(before) : -len(after)], "<f8")
                assert (values.mean(), values.std()) == pytest.approx((means[number % classes], 1), abs=0.03)
                firsts.add(round(values[0] - means[number % classes], 9))
    assert len(firsts) == 46


def test_the_seed_alone_decides_the_bytes(monkeypatch):
    shape = Shape(dimension=50_000, records=11)
    first = b"".join(generate(shape, 0))
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    assert b"".join(generate(shape, 0)) == first != b"".join(generate(replace(shape, seed=1), 0))


def test_memory_does_not_grow_with_the_file(tmp_path):
    tracemalloc.start()
    try:
        build(Shape(records=300), FolderStore(tmp_path))
        assert tracemalloc.get_traced_memory()[1] < 45_000_000 < data_files(tmp_path)[0].stat().st_size / 3
    finally:
        tracemalloc.stop()


def test_copies_are_consecutive_real_files(tmp_path):
    updates = []
    progress = Progress()
    progress.update = lambda _, done, total, unit: updates.append((done, total))
    build(SHAPE, FolderStore(tmp_path), progress=progress)
    assert sorted(os.listdir(tmp_path)) == [*(f"file_00000{number}.recordio" for number in range(6)), "manifest.json"]
    data = [path.read_bytes() for path in data_files(tmp_path)]
    assert [data.index(one) for one in data] == [0, 0, 2, 2, 4, 4]
    assert len({path.stat().st_ino for path in data_files(tmp_path)}) == 6
    assert updates == sorted(updates) and updates[-1] == (sum(map(len, data)),) * 2 != updates[-2]


def test_a_complete_dataset_is_skipped_unless_overwritten(tmp_path):
    store = FolderStore(tmp_path)
    build(SHAPE, store)
    before = identities(tmp_path)
    assert not build(SHAPE, store)[1]
    with pytest.raises(UsageError, match=r"seed 0 \(not 1\).*--overwrite"):
        build(replace(SHAPE, seed=1), store)
    assert identities(tmp_path) == before
    (tmp_path / "notes.txt").write_text("mine")
    build(replace(SHAPE, files=1, copies=1, format="tfrecord"), store, overwrite=True)
    assert sorted(os.listdir(tmp_path)) == ["file_000000.tfrecord", "manifest.json", "notes.txt"]


def test_only_what_is_missing_is_written_again(tmp_path):
    store = FolderStore(tmp_path)
    build(SHAPE, store)
    whole = contents(tmp_path)
    for number in (0, 2, 3):
        (tmp_path / f"file_00000{number}.recordio").unlink()
    os.truncate(tmp_path / "file_000005.recordio", 9)
    untouched = {name: identity for name, identity in identities(tmp_path).items() if "5" not in name}
    build(SHAPE, store)
    assert contents(tmp_path) == whole and untouched.items() <= identities(tmp_path).items()


@pytest.mark.parametrize("second", [SHAPE, replace(SHAPE, seed=1)])
def test_a_failed_build_leaves_no_manifest_and_taints_no_other(tmp_path, second):
    def disk_fills(shape, distinct):
        yield from generate(shape, distinct)
        if distinct == 2:
            raise OSError(28, "No space left on device")

    with pytest.raises(ClusterbenchError, match="No space left"):
        build(SHAPE, FolderStore(tmp_path / "a"), content=disk_fills)
    with pytest.raises(ClusterbenchError, match="incomplete"):
        verify(FolderStore(tmp_path / "a"))
    build(second, FolderStore(tmp_path / "a"))
    build(second, FolderStore(tmp_path / "b"))
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_files_of_unknown_origin_are_not_deleted_unasked(tmp_path):
    (tmp_path / "file_000099.recordio").write_text("mine")
    with pytest.raises(UsageError, match="--overwrite"):
        build(SHAPE, FolderStore(tmp_path))
    assert contents(tmp_path) == {"file_000099.recordio": b"mine"}


def test_lack_of_space_is_caught_before_anything_is_touched(tmp_path):
    build(SHAPE, FolderStore(tmp_path))
    before = contents(tmp_path)
    with pytest.raises(ClusterbenchError, match="not enough space: the dataset needs 524 PB"):
        build(Shape(records=10**12), FolderStore(tmp_path), overwrite=True)
    assert contents(tmp_path) == before


def test_verify_names_each_bad_file_and_byte(tmp_path):
    store = FolderStore(tmp_path)
    manifest, _ = build(Shape(records=3, files=2, copies=2), store)
    assert verify(store) == manifest
    files = data_files(tmp_path)
    files[0].rename(tmp_path / "file_000009.recordio")
    os.truncate(files[1], 1000)
    flip(files[3], 1_234_567)
    with pytest.raises(ClusterbenchError) as caught:
        verify(store)
    assert str(caught.value).replace(f"{tmp_path}/file_00000", "").splitlines()[:-1] == [
        "0.recordio: is missing",
        "1.recordio: ends at byte 1000, not 1573020",
        "3.recordio: is corrupt at byte 1234567",
        "9.recordio: is not in the manifest",
    ]


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1, "shape": {"files": 0}, "crc32": []}'])
def test_a_damaged_manifest_is_reported(tmp_path, text):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(ClusterbenchError, match=r"manifest\.json: damaged"):
        verify(FolderStore(tmp_path))
    assert build(SHAPE, FolderStore(tmp_path), overwrite=True)[1]


def test_the_commands_build_list_and_verify(clusterbench, tmp_path):
    command = ["dataset", "build", "mine", "data/", "--dimension=4", "--records=3", "--copies=2", "--format=tfrecord"]
    assert "data/mine: built: 6 records in 2 files" in clusterbench(*command)
    assert "skipped" in clusterbench(*command)
    assert clusterbench("dataset", "list", "data").split()[-9:-1] == ["mine", "4", "3", "1", "2", "2", "tfrecord", "0"]
    assert "52,434,000,000" in clusterbench("dataset", "list")
    assert ": ok:" in clusterbench("dataset", "verify", "mine", "data")
    flip(tmp_path / "data/mine/file_000001.tfrecord", 50)
    assert "corrupt at byte 50" in clusterbench("dataset", "verify", "data/mine", status=1)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["1GB.1MBfile", "data"], 2, "did you mean '1GB.1MBFiles'?"),
        (["../up", "data", "--records=1"], 2, "cannot name a dataset"),
        (["mine", "data", "--dimension=99999999999"], 2, "too large a record"),
        (["mine", "gs://bucket", "--records=1"], 2, "give a folder, or s3://"),
        (["mine", "s3://", "--records=1"], 2, "names no bucket"),
        (["mine", "/dev/null", "--records=1"], 1, "Not a directory"),
    ],
)
def test_bad_arguments_are_explained(clusterbench, tmp_path, arguments, status, message):
    assert message in clusterbench("dataset", "build", *arguments, status=status)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_is_finished(clusterbench, tmp_path, ending):
    arguments = ["dataset", "build", "mine", tmp_path, "--dimension=1", "--records=2500", "--files=60"]
    with subprocess.Popen([sys.executable, "-m", "clusterbench", *arguments]) as process:
        wait_until(lambda: data_files(tmp_path / "mine"))
        process.send_signal(ending)
    assert process.returncode in (130, -signal.SIGKILL) and not (tmp_path / "mine/manifest.json").exists()
    kept = identities(tmp_path / "mine")
    clusterbench(*arguments)
    assert verify(FolderStore(tmp_path / "mine")) and len(os.listdir(tmp_path / "mine")) == 61
    assert kept.items() <= identities(tmp_path / "mine").items()
