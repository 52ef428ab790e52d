"""TensorFlow stays out of pytest's own process, where it would change the allocator for every other test."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from pathlib import Path
import pytest, tensorflow as tf
from clusterbench.datasets.reader import pipe_dataset
from tests.datasets.feeds import data_files, fed, staged

run = Path(sys.argv[1])
FEATURES = {"data": tf.io.FixedLenFeature([], tf.string), "labels": tf.io.FixedLenFeature([], tf.int64)}

# TensorFlow reads our TFRecord files, and would serialise each Example to the same bytes.
dataset = staged(run, format="tfrecord", records="2500", classes="130")
paths = [str(path) for path in data_files(run / dataset.folder)]
records = [record for batch in tf.data.TFRecordDataset(paths).batch(5000) for record in batch.numpy()]
assert tf.io.parse_example(records, FEATURES)["labels"].numpy().tolist() == [i % 130 for i in range(2500)] * 4
assert all(tf.train.Example.FromString(one).SerializeToString(deterministic=True) == one for one in records[:130])
assert records[0].endswith(b"\\0")

# Ours yields the same records, singly or in batches, for as many passes as there are epochs.
for name, mode in ("tfrecord", "pipe"), ("recordio", "pipe"), ("recordio", "file"):
    with fed(run, staged(run, format=name, mode=mode, records="2500", classes="130", epochs="4")):
        single, batched = pipe_dataset("elizabeth", name), pipe_dataset("elizabeth", name, batch_size=3000)
        assert next(iter(single)).numpy() == records[0]
        assert next(iter(single.batch(20_000))).numpy().tolist() == records
        batches = [batch.numpy().tolist() for batch in batched.repeat(2)]
        assert list(map(len, batches)) == [3000, 3000, 3000, 1000] * 2 and sum(batches, []) == records * 2
        if mode == "pipe":
            with pytest.raises(tf.errors.OpError, match="run out of epochs after 4"):
                list(single)

# Text lines.
with fed(run, staged(run, mode="file")) as root:
    for link in (root / "input/data/elizabeth").iterdir():
        link.unlink()
    (root / "input/data/elizabeth/text").write_bytes(b"one\\n\\nlast")
    assert [line.numpy() for line in pipe_dataset("elizabeth", "TextLine")] == [b"one", b"", b"last"]
print("all held")
"""


@pytest.mark.cluster
def test_tensorflow_parses_what_we_write_and_our_source_yields_it(tmp_path, pytestconfig):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path], cwd=pytestconfig.rootpath, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "all held\n"), done.stderr
