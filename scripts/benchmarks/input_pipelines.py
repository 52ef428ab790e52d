"""Dataset writing beside a plain tf.train.Example loop, and our reader beside SageMaker's C++ PipeModeDataset.

Needs the `tensorflow` extra. The peer exists only for Python 3.10, TensorFlow 2.14 and x86-64 Linux; its
environment is made on first use, under ~/.cache/clusterbench.
"""

import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from costs import in_turns
from ratios import Ratio, show

from clusterbench.config.keys.sources import DatasetSource
from clusterbench.datasets.build import build
from clusterbench.datasets.formats import read_recordio
from clusterbench.datasets.shape import Shape
from clusterbench.datasets.staging import stage
from clusterbench.datasets.stores import FolderStore
from clusterbench.hosts.local import LocalHost
from clusterbench.node.measure.sagemaker import sagemaker_tree
from clusterbench.progress import SILENT

ROOT = Path(__file__).parents[2]
PEER_PACKAGES = ["sagemaker-tensorflow==2.14.0.1.20.0", "tensorflow-cpu==2.14.1", "numpy<2"]
PEER_READER = "sagemaker_tensorflow:PipeModeDataset"
ROUNDS = 11


def write_plainly(shape: Shape, folder: Path) -> None:
    import tensorflow as tf

    random = np.random.default_rng(shape.seed)
    for name in shape.file_names():
        with (folder / name).open("wb") as file:
            for number in range(shape.records):
                label = number % shape.classes
                data = random.normal(label - shape.classes // 2, 1, shape.dimension).tobytes()
                features = {
                    "data": tf.train.Feature(bytes_list=tf.train.BytesList(value=[data])),
                    "labels": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
                }
                record = tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString()
                file.write(struct.pack("<II", 0xCED7230A, len(record)))
                file.write(record)
                file.write(bytes(-len(record) % 4))


def write_ours(shape: Shape, folder: Path) -> None:
    build(shape, FolderStore(folder))


def check_written(shape: Shape, folder: Path) -> None:
    import tensorflow as tf

    for name in shape.file_names():
        with (folder / name).open("rb") as file:
            examples = [tf.train.Example.FromString(record).features.feature for record in read_recordio(file)]
        assert [example["labels"].int64_list.value[0] for example in examples] == [0, 1] * (shape.records // 2)
        values = np.frombuffer(examples[-2]["data"].bytes_list.value[0])
        assert len(values) == shape.dimension and abs(values.mean() + 1) < 0.05 and abs(values.std() - 1) < 0.05


def writing() -> Ratio:
    """Distinct files only, as copies would flatter us. In memory where possible, so that the disk is not timed."""
    import tensorflow  # noqa: F401 - before any clock starts

    from clusterbench.datasets.pipelines import reuse_freed_memory

    reuse_freed_memory()  # that import slows every large allocation, the peer's most
    shape = Shape(records=200, files=4)
    has_room = os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 2 * shape.total_bytes

    def timed(write: Callable[[Shape, Path], None]) -> float:
        with tempfile.TemporaryDirectory(dir="/dev/shm" if has_room else None) as folder:
            started = time.perf_counter()
            write(shape, Path(folder))
            seconds = time.perf_counter() - started
            check_written(shape, Path(folder))
        return seconds

    ours, theirs = in_turns(ROUNDS, partial(timed, write_ours), partial(timed, write_plainly))
    return Ratio("Write 419 MB of Examples as RecordIO", "a tf.train.Example loop", ours, theirs, "s", 2)


def peer_python() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "clusterbench/sagemaker-tensorflow")
    python, ready = folder / "bin/python", folder / "ready"
    if ready.exists() and ready.read_text() == str(PEER_PACKAGES):
        return python
    print(f"Installing the peer in {folder}", file=sys.stderr)
    uv = shutil.which("uv") or shutil.which("uv", path=str(Path(sys.executable).parent)) or "uv"
    for command in (
        ["python3.10", "-m", "venv", folder],
        ["micromamba", "create", "--yes", "--quiet", "--prefix", folder, "-c", "conda-forge", "python=3.10", "pip"],
        [uv, "venv", "--seed", "--python", "3.10", folder],
    ):
        shutil.rmtree(folder, ignore_errors=True)
        if shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0:
            break
    else:
        sys.exit("the peer needs Python 3.10; put python3.10, micromamba or uv on PATH")
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER_PACKAGES], check=True)
    ready.write_text(str(PEER_PACKAGES))
    return python


def input_only(python: Path, run: Path, data: dict[str, str], **hyperparameters: str) -> float:
    """The seconds of one epoch. The benchmark checks the count and shape of the records; this checks their bytes."""
    dataset = stage(DatasetSource(**data, hyperparameters=hyperparameters), LocalHost(), str(run), SILENT)
    with tempfile.TemporaryDirectory() as root, sagemaker_tree(dataset, run, Path(root), root) as variables:
        command = [python, "-m", "clusterbench.datasets.benchmarks", "input-only"]
        done = subprocess.run(
            command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True, timeout=300
        )
    total = re.search(r"^total: records=(\d+) bytes=(\d+) seconds=(\S+)", done.stdout, re.MULTILINE)
    assert total, done.stdout + done.stderr
    framing = dataset.files * dataset.file_bytes - int(total[2])
    assert 8 <= framing / int(total[1]) < 12
    return float(total[3])


def reading() -> list[Ratio]:
    """Both readers run in the peer's environment, through the same benchmark, so that nothing else differs."""
    python, ratios = peer_python(), []
    for work, data in {
        "InputOnly, 1GB.100MBFiles": {"name": "1GB.100MBFiles"},
        "InputOnly, 100,000 records of 1 kB": {"dimension": "128", "records": "10000", "copies": "10"},
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            read = partial(input_only, python, Path(folder), data)
            ours, theirs = in_turns(ROUNDS, read, partial(read, reader=PEER_READER))
        ratios.append(Ratio(work, "PipeModeDataset", ours, theirs, "s", 1))
    return ratios


def measure() -> list[Ratio]:
    return [*reading(), writing()]


if __name__ == "__main__":
    show(measure())
