import ast
import inspect
import os
import pickle
import random

import pytest

from clusterbench.hosts import operations
from clusterbench.hosts.ssh import remote_files, rpc_server

MARKER = b"0123456789abcdef"


def received(stream, piece_size=lambda: 1 << 20):
    rest = bytearray(stream)

    def receive(_):
        piece = bytes(rest[: piece_size()])
        del rest[: len(piece)]
        return piece

    return list(rpc_server.read_frames(receive, MARKER))


@pytest.mark.parametrize("module", [operations, rpc_server, remote_files])
def test_what_is_sent_stands_alone_and_is_python_3_7(module):
    tree = ast.parse(inspect.getsource(module), feature_version=(3, 7))
    imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports and not [line for line in imports if "clusterbench" in line]


@pytest.mark.parametrize("seed", range(20))
def test_frames_survive_any_split_and_noise_between_them(seed):
    chance = random.Random(seed)
    sent = [chance.randbytes(chance.randrange(60)) + MARKER * chance.randrange(2) for _ in range(20)]
    frames = (rpc_server.frame(MARKER, number, payload) for number, payload in enumerate(sent))
    stream = b"".join(chance.randbytes(chance.randrange(20)) + frame for frame in frames)
    assert received(stream, lambda: chance.randint(1, 50)) == sent


def test_a_lost_frame_ends_the_stream_so_that_no_answer_meets_the_wrong_call():
    assert received(rpc_server.frame(MARKER, 0, b"a") + rpc_server.frame(MARKER, 2, b"c")) == [b"a"]


def test_built_in_values_keep_their_types():
    value = {"a": (1, 2.5, None, True), "\udcff": [b"\xff", {3}]}
    assert rpc_server.decode(rpc_server.encode(value)) == value


def test_an_answer_cannot_call_a_function(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(pickle.UnpicklingError):
        rpc_server.decode(rpc_server.encode(Call()))
    assert not (tmp_path / "made").exists()


def test_a_download_takes_files_that_grow_shrink_or_vanish_meanwhile(tmp_path):
    size = remote_files.BLOCK * 3 // 2
    for name in ("grows", "shrinks", "vanishes"):
        (tmp_path / name).write_bytes(b"x" * size)

    def block():
        chunks = remote_files.next_chunks(str(tmp_path), str(tmp_path), ["grows", "shrinks", "vanishes"], ["*"])
        return [(name, len(data)) for name, _, data in chunks]

    assert block() == [("grows", remote_files.BLOCK)]
    os.truncate(tmp_path / "grows", 5 * size)
    assert block() == [("grows", size - remote_files.BLOCK), ("shrinks", remote_files.BLOCK)]
    os.truncate(tmp_path / "shrinks", remote_files.BLOCK + 7)
    (tmp_path / "vanishes").unlink()
    assert block() == [("shrinks", 7)]
    assert block() == []
