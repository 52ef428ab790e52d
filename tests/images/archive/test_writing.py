import io
import json
import os
import random
import signal
import subprocess
import sys
import tarfile

import pytest

from clusterbench.errors import ClusterbenchError
from clusterbench.images.archive import writing
from clusterbench.images.prepare import export
from clusterbench.progress import SILENT, Progress
from tests.images.archives import classic, files_of, obtained, sha256, tar_of, write

EXPORT = """
import os, resource, signal, sys
from pathlib import Path
from clusterbench.errors import ClusterbenchError
from clusterbench.images.prepare import export
from clusterbench.progress import Progress
from tests.images.archives import obtained
archive, folder, compression, preparation = sys.argv[1:]
progress = Progress()
exec(preparation)
try:
    export(obtained(archive=archive, compression=compression), Path(folder), progress)
except ClusterbenchError as error:
    sys.exit(str(error))
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
both_compressions = pytest.mark.parametrize("compression", ["fast", "small"])


def export_apart(archive, folder, compression="fast", preparation=""):
    command = [sys.executable, "-c", EXPORT, archive, folder, compression, preparation]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, "PYTHONPATH": ":".join(sys.path)})


@pytest.fixture(scope="module")
def layer():
    return tar_of({"noise": random.Random(1).randbytes(5_000_000), "zeros": bytes(2_000_000)})


@pytest.fixture
def archive(tmp_path, layer):
    return write(tmp_path / "a.tar", classic(layer))


@both_compressions
def test_an_export_is_named_readably_and_has_a_checksum_that_sha256sum_accepts(tmp_path, archive, layer, compression):
    folder = tmp_path / "the run/Image"
    image = export(obtained(archive=archive, name="team/gemm:1.0", compression=compression), folder, SILENT)
    assert image.archive == f"team-gemm-1.0-{image.digest[:12]}.tar.gz"
    assert sorted(os.listdir(folder)) == [image.archive, f"{image.archive}.sha256"]
    assert image.checksum == sha256((folder / image.archive).read_bytes())
    assert (folder / image.archive).stat().st_size < 5_100_000
    assert files_of(folder / image.archive)["one/layer.tar"] == layer
    subprocess.run(["sha256sum", "--check", f"{image.archive}.sha256"], cwd=folder, check=True)


def test_small_works_where_mgzip_does_not(tmp_path, archive, layer, monkeypatch):
    monkeypatch.setitem(sys.modules, "mgzip", None)
    image = export(obtained(archive=archive, compression="small"), tmp_path, SILENT)
    assert files_of(tmp_path / image.archive)["one/layer.tar"] == layer


@both_compressions
def test_an_interrupted_export_leaves_the_earlier_one_alone(tmp_path, archive, compression):
    class Impatient(Progress):
        def update(self, activity, done, total, unit=""):
            if done > 3_000_000:
                raise KeyboardInterrupt

    found, folder = obtained(archive=archive, compression=compression), tmp_path / "Image"
    export(found, folder, SILENT)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(KeyboardInterrupt):
        export(found, folder, Impatient())
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_next_export_cleans_up_after_a_killed_one(tmp_path, archive):
    folder = tmp_path / "Image"
    killed = export_apart(archive, folder, preparation="progress.update = lambda *_: signal.raise_signal(9)")
    assert killed.returncode == -signal.SIGKILL
    assert [path.suffix for path in folder.iterdir()] == [".draft"]
    export(obtained(archive=archive), folder, SILENT)
    assert sorted(path.suffix for path in folder.iterdir()) == [".gz", ".sha256"]


def test_an_export_spares_one_that_is_under_way(tmp_path, archive):
    other = obtained(archive=write(tmp_path / "b.tar", classic()))
    meanwhile = Progress()
    meanwhile.update = lambda *_: export(other, tmp_path / "Image", SILENT)
    export(obtained(archive=archive), tmp_path / "Image", meanwhile)
    assert len(list((tmp_path / "Image").glob("*.tar.gz"))) == 2


@both_compressions
def test_running_out_of_room_is_a_clear_error_and_leaves_nothing(tmp_path, archive, compression):
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))"
    result = export_apart(archive, tmp_path / "Image", compression, limit)
    [line] = result.stderr.splitlines()
    assert line.startswith(f"{tmp_path}/Image: File too large; free some space")
    assert not os.listdir(tmp_path / "Image")


@pytest.mark.parametrize("length", [0, 512, 5000, 10752, 11800])
def test_a_stream_that_ends_early_is_not_published(tmp_path, length):
    image = obtained(archive=write(tmp_path / "a.tar", classic())).image
    with pytest.raises(ClusterbenchError, match="cut short"):
        chunks = iter([tar_of(classic())[:length]])
        writing.compress(chunks, tmp_path / "Image/a.tar.gz", image, small=False, hash_layers=False)
    assert not os.listdir(tmp_path / "Image")


def test_an_archive_that_was_replaced_meanwhile_is_not_published_under_the_old_digest(tmp_path, archive):
    found = obtained(archive=archive)
    write(archive, classic())
    with pytest.raises(ClusterbenchError, match="changed while it was exported"):
        export(found, tmp_path / "Image", SILENT)
    assert not os.listdir(tmp_path / "Image")


@pytest.mark.long
@both_compressions
def test_an_image_need_not_fit_in_memory(tmp_path, compression):
    files = classic()
    with tarfile.open(tmp_path / "a.tar", "w") as tar, open("/dev/zero", "rb") as zeros:
        for name, data in {"ballast": None, **files}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data) if data else 200_000_000
            tar.addfile(member, io.BytesIO(data) if data else zeros)
    result = export_apart(tmp_path / "a.tar", tmp_path / "Image", compression, "os.cpu_count = lambda: 128")
    (tmp_path / "a.tar").unlink()
    assert json.loads(result.stdout) * 1024 < 150_000_000
