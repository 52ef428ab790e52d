import json
import os
import subprocess
import sys
import threading

import pytest

from clusterbench.datasets.channel import Channel
from clusterbench.datasets.formats import read_lines, read_recordio
from clusterbench.errors import ClusterbenchError
from tests.datasets.feeds import data_files, fed, flip, staged


def test_each_pass_in_any_process_takes_an_epoch_until_they_run_out(tmp_path):
    other = "from clusterbench.datasets.channel import Channel; print(next(Channel('elizabeth').next_epoch()).name)"
    with fed(tmp_path, staged(tmp_path, epochs="3")):
        channel = Channel("elizabeth")
        first = list(channel.records(read_recordio))
        assert subprocess.check_output([sys.executable, "-c", other]).endswith(b"/elizabeth_1\n")
        assert len(first) == 28 and list(channel.records(read_recordio)) == first
        with pytest.raises(ClusterbenchError, match="run out of epochs after 3"):
            list(channel.records(read_recordio))
    with fed(tmp_path, staged(tmp_path, mode="file")):
        assert list(Channel("elizabeth").records(read_recordio)) == first


def test_a_wrong_name_is_told_the_channels_that_exist(tmp_path):
    with fed(tmp_path, staged(tmp_path, channel=["a", "b"])), pytest.raises(ClusterbenchError, match="from a, b"):
        Channel("train")


def test_corruption_is_placed_in_its_epoch(tmp_path):
    dataset = staged(tmp_path)
    flip(data_files(tmp_path / dataset.folder)[1], 176)
    with fed(tmp_path, dataset), pytest.raises(ClusterbenchError, match=f"elizabeth_0: byte {8 * 176}: expected"):
        list(Channel("elizabeth").records(read_recordio))


def test_a_late_fifo_is_awaited_but_not_for_ever(tmp_path):
    def feed_late():
        os.mkfifo(tmp_path / "text_0")
        (tmp_path / "text_0").write_bytes(b"one\ntwo")

    (tmp_path / "inputdataconfig.json").write_text(json.dumps({"text": {"TrainingInputMode": "PIPE"}}))
    threading.Timer(0.1, feed_late).start()
    assert list(Channel("text", tmp_path / "state", tmp_path, tmp_path).records(read_lines)) == [b"one", b"two"]
    os.mkfifo(tmp_path / "text_1")  # it has no writer, and text_2 never appears
    for epoch in (1, 2):
        with pytest.raises(ClusterbenchError, match=f"text_{epoch}: no data came within"):
            list(Channel("text", tmp_path / "state", tmp_path, tmp_path, wait_seconds=0.05).records(read_lines))
