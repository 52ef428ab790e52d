import csv

import pytest

from clusterbench.config.keys.sources import DatasetSource
from clusterbench.datasets.build import build
from clusterbench.datasets.shape import Shape
from clusterbench.datasets.staging import check, stage
from clusterbench.datasets.stores import FolderStore
from clusterbench.datasets.verify import verify
from clusterbench.errors import ClusterbenchError
from clusterbench.hosts.local import LocalHost
from clusterbench.progress import SILENT
from tests.datasets.feeds import SMALL, data_files, staged


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "names no data"),
        ({"name": "1GB.1MBFile"}, "did you mean '1GB.1MBFiles'"),
        ({"name": "a/b", "source": "/data"}, "cannot name a dataset"),
        ({"source": "gs://bucket"}, "unknown kind of address"),
        ({"files": "2000", "copies": "2000"}, "fewer files"),
        ({**SMALL, "channel": "../x"}, "cannot name a channel"),
        ({**SMALL, "channel": ["a", "a"]}, "name each channel once"),
        ({**SMALL, "hyperparameters": {"epochs": "3"}}, "epochs is 3, but the feed has 1"),
        ({**SMALL, "hyperparameters": {"channel": "train"}}, "channel is train, but the feed has elizabeth"),
    ],
)
def test_a_bad_dataset_key_is_explained(keys, message):
    with pytest.raises(ValueError, match=message):
        check(DatasetSource(**keys))


def test_each_shape_of_one_name_is_built_once(tmp_path):
    first = staged(tmp_path, name="mine")
    built = data_files(tmp_path / first.folder)[0].stat()
    same, other = staged(tmp_path, name="mine", mode="file", epochs="2"), staged(tmp_path, name="mine", seed="1")
    assert (same.folder, same.digest) == (first.folder, first.digest)
    assert other.folder != first.folder and other.digest != first.digest
    assert data_files(tmp_path / first.folder)[0].stat().st_mtime_ns == built.st_mtime_ns


def test_a_folder_is_checked_and_used_in_place(tmp_path):
    def use(source=tmp_path, **keys):
        return stage(DatasetSource(source=str(source), **keys), LocalHost(), str(tmp_path / "run"), SILENT)

    for name in ("mine", "1GB.1MBFiles"):
        build(Shape(dimension=4, copies=2), FolderStore(tmp_path / name))
    dataset = use(name="mine", dimension="4")
    assert dataset == use(tmp_path / "mine") == use(tmp_path / "mine", name="mine")
    assert dataset.folder == str(tmp_path / "mine") and not (tmp_path / "run").exists()
    for keys, message in (
        ({"name": "mine", "dimension": "5"}, r"dimension 4 \(not 5\)"),
        ({"name": "1GB.1MBFiles"}, r"dimension 4 \(not 65536\)"),
        ({"name": "min"}, "there is no dataset here"),
    ):
        with pytest.raises(ClusterbenchError, match=message):
            use(**keys)
    (tmp_path / "mine/file_000001.recordio").unlink()
    with pytest.raises(ClusterbenchError, match=r"file_000001\.recordio: is missing"):
        use(name="mine")


SWEEP = """
command: |
  cd $SM_INPUT_DIR/data
  if [ {{ mode }} = pipe ]; then cat train_0 train_1; else cat train/* train/*; fi | wc -c | sed 's/^/bytes /'
params: {mode: [pipe, file], dimension: [16, 20]}
dataset: {dimension: '{{ dimension }}', records: 3, files: 2, copies: 2, mode: '{{ mode }}', channel: train, epochs: 2}
metrics: {size: 'bytes +(\\d+)'}
"""


def check_sweep(run):
    with (run / "Results/Final/results.csv").open() as file:
        sizes = {(row["mode"], row["dimension"]): float(row["size"]) for row in csv.DictReader(file)}
    frames = {"16": 176, "20": 208}
    assert sizes == {(mode, key): 24 * frames[key] for mode in ("pipe", "file") for key in frames}
    assert len([verify(FolderStore(folder)) for folder in (run / "Datasets").iterdir()]) == 2


def test_a_sweep_feeds_each_point_its_own_data(clusterbench, tmp_path):
    (tmp_path / "sweep.yaml").write_text(SWEEP)
    clusterbench("deploy", "sweep.yaml", "run", "--cluster-backend=local")
    check_sweep(tmp_path / "run")


@pytest.mark.cluster
def test_a_dataset_reaches_a_cluster_over_ssh(clusterbench, lab, tmp_path):
    (tmp_path / "sweep.yaml").write_text(SWEEP)
    run = lab.folder() / "run"
    clusterbench("deploy", "sweep.yaml", f"login:{run}", "--ssh-config", lab.ssh_config)
    check_sweep(run)
