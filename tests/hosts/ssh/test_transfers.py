import errno
import os
import random
import tracemalloc

import pytest

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts import operations
from clusterbench.progress import SILENT
from tests.hosts.sshd import RecordedProgress, hostname

pytestmark = pytest.mark.cluster

SIZE = 16 << 20


@pytest.fixture
def relay(site):
    return site.relay()


@pytest.fixture
def host(site, relay, connect, client):
    return connect(site.config(**relay.options), client)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "image").write_bytes(random.Random(0).randbytes(SIZE))
    return tmp_path / "image"


@pytest.fixture
def target(lab):
    return lab.folder() / "image"


def interrupt_upload(host, source, target):
    def ctrl_c(done):
        if done >= SIZE // 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        host.upload(source, str(target), RecordedProgress(ctrl_c))
    [partial] = host.call(operations.names, str(target.parent))
    assert partial != target.name
    return target.parent / partial


def test_a_dropped_upload_goes_on_where_it_stopped_and_is_then_skipped(host, relay, source, target):
    relay.cut_at["up"] = SIZE * 3 // 4
    progress = RecordedProgress()
    host.upload(source, str(target), progress)
    host.upload(source, str(target), progress)
    assert target.read_bytes() == source.read_bytes()
    assert relay.connections == 2
    assert relay.carried["up"] < SIZE * 1.4
    assert (progress.updates[0], progress.updates[-1]) == ((0, SIZE), (SIZE, SIZE))


def test_an_interrupted_upload_is_resumed_by_the_next_command(host, relay, source, target):
    interrupt_upload(host, source, target)
    assert relay.connections == 1
    host.close()
    host.upload(source, str(target), SILENT)
    assert target.read_bytes() == source.read_bytes()
    assert relay.carried["up"] < SIZE * 1.1


@pytest.mark.parametrize("client", ["paramiko"])
class TestWhateverTheClient:
    @pytest.mark.parametrize("offset", [5, 2 * SIZE])
    def test_a_damaged_partial_file_is_never_published(self, host, source, target, offset):
        with interrupt_upload(host, source, target).open("r+b") as partial:
            partial.seek(offset)
            partial.write(b"damage")
        host.upload(source, str(target), SILENT)
        assert target.read_bytes() == source.read_bytes()

    def test_the_partial_file_of_an_older_upload_is_cleared_away(self, host, source, target):
        interrupt_upload(host, source, target)
        source.write_bytes(b"rebuilt")
        host.upload(source, str(target), SILENT)
        assert (os.listdir(target.parent), target.read_bytes()) == (["image"], b"rebuilt")

    def test_a_file_that_changes_meanwhile_is_refused(self, host, source, target):
        with pytest.raises(ClusterbenchError, match="the upload does not match"):
            host.upload(source, str(target), RecordedProgress(lambda _: os.truncate(source, SIZE - 1)))
        assert os.listdir(target.parent) == []

    def test_a_full_disk_is_reported_and_publishes_nothing(self, lab, host, source, target):
        lab.run("mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", target.parent, root=True)
        with pytest.raises(OSError) as caught:
            host.upload(source, str(target), SILENT)
        assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(target))
        assert "image" not in host.call(operations.names, str(target.parent))

    def test_a_mirror_is_compressed_takes_no_more_than_was_named_and_is_removed(self, host, relay, target):
        folder = target.parent
        (folder / "logs").mkdir()
        (folder / "logs/*.out").write_bytes(b"the same line\n" * 500_000)
        (folder / "logs/other.out").touch()
        with host.mirror(str(folder), ["logs/*.out", "l*"]) as mirror:
            assert [path.name for path in mirror.rglob("*")] == ["logs", "*.out"]
            assert (mirror / "logs/*.out").stat().st_size == 7_000_000
        assert not mirror.parent.exists()
        assert relay.carried["down"] < 200_000

    def test_a_mirror_skips_pipes_and_links_that_lead_nowhere(self, host, target):
        target.mkdir()
        (target / "file").touch()
        os.mkfifo(target / "fifo")
        for name, destination in {"circle": ".", "dangling": "absent", "self": "self"}.items():
            (target / name).symlink_to(destination)
        with host.mirror(str(target.parent), ["image"]) as mirror:
            assert os.listdir(mirror / "image") == ["file"]

    def test_a_mirror_does_not_hide_an_unreadable_file(self, host, target):
        target.touch(0o600)
        with pytest.raises(PermissionError), host.mirror(str(target.parent), ["image"]):
            pass

    def test_a_mirror_writes_nothing_outside_its_folder(self, host, target):
        target.touch()
        for part in (f"../{target.parent.name}/image", str(target)):
            with pytest.raises(ClusterbenchError, match="lies outside"), host.mirror(str(target.parent), [part]):
                pass


def test_a_dropped_mirror_is_fetched_again(host, relay, source, target):
    target.write_bytes(source.read_bytes())
    relay.cut_at["down"] = SIZE // 4
    with host.mirror(str(target.parent), ["image"]) as mirror:
        assert (mirror / "image").read_bytes() == source.read_bytes()
    assert relay.connections == 2


def test_memory_does_not_grow_with_the_file(site, connect, source, target):
    host = connect(site.config(), "openssh")
    hostname(host)
    os.truncate(source, 64 << 20)
    tracemalloc.start()
    try:
        host.upload(source, str(target), SILENT)
        with host.mirror(str(target.parent), ["image"]) as mirror:
            assert (mirror / "image").stat().st_size == 64 << 20
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()
    remote_peak_kib = host.call(operations.run, ["sh", "-c", "awk '/VmHWM/ { print $2 }' /proc/$PPID/status"])[1]
    assert int(remote_peak_kib) << 10 < 50 << 20
