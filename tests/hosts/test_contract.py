"""What every host promises."""

import contextlib
import errno
import os
import random

import pytest

from clusterbench.hosts import operations
from clusterbench.hosts.local import LocalHost
from clusterbench.hosts.ssh.host import SshHost
from clusterbench.progress import SILENT
from tests.hosts.sshd import CLIENTS, Site

ODD = "-a 'b' \"c\" $HOME `d` !e *?[f] \\ \n é✓"


@pytest.fixture(scope="module", params=["local", *(pytest.param(name, marks=pytest.mark.cluster) for name in CLIENTS)])
def host(request, tmp_path_factory):
    if request.param == "local":
        yield LocalHost()
        return
    config = Site(request.getfixturevalue("lab"), tmp_path_factory.mktemp("ssh"), None).config()
    with contextlib.closing(SshHost("login", config=config, client=request.param)) as host:
        yield host


@pytest.fixture
def folder(host, request, tmp_path_factory):
    return request.getfixturevalue("lab").folder() if host.name else tmp_path_factory.mktemp("run")


def test_arguments_arrive_literally(host):
    assert host.call(operations.run, ["printf", "%s|", ODD, ""]) == (0, f"{ODD}||", "")


def test_a_program_gives_its_status_and_both_streams_however_long(host):
    script = "head -c 5000000 /dev/zero >&2; head -c 5000000 /dev/zero; cat; exit 255"
    assert host.call(operations.run_once, ["sh", "-c", script]) == (255, "\0" * 5_000_000, "\0" * 5_000_000)


def test_a_missing_or_slow_program_is_a_status(host):
    assert host.call(operations.run, ["no-such-program"])[0] == operations.NOT_FOUND
    assert host.call(operations.run, ["sleep", "60"], timeout=0.05)[0] == operations.TIMED_OUT


def test_files_keep_every_byte_and_their_names(host, folder):
    path, data = f"{folder}/new/{ODD}", bytes(range(256)) * 5000
    host.call(operations.write, {path: data})
    assert (folder / "new" / ODD).read_bytes() == data
    assert host.call(operations.read, [path, f"{folder}/absent"]) == {path: data}
    assert host.call(operations.names, f"{folder}/new") == [ODD]


def test_an_os_error_keeps_its_kind_number_text_and_file(host, folder):
    with pytest.raises(IsADirectoryError) as caught:
        host.call(operations.read, [str(folder)])
    error = caught.value
    assert (error.errno, error.strerror, error.filename) == (errno.EISDIR, "Is a directory", str(folder))
    assert host.call(operations.names, str(folder)) == []


@pytest.mark.parametrize("size", [0, 1 << 20, 5_500_001])
def test_an_upload_is_an_exact_copy_and_leaves_nothing_else(host, folder, tmp_path, size):
    source = tmp_path / "image"
    source.write_bytes(random.Random(size).randbytes(size))
    host.upload(source, f"{folder}/a/b/{ODD}", SILENT)
    assert os.listdir(folder / "a/b") == [ODD]
    assert (folder / "a/b" / ODD).read_bytes() == source.read_bytes()


def test_an_upload_leaves_the_same_file_alone_and_replaces_another(host, folder, tmp_path):
    source, target = tmp_path / "image", folder / "image"
    source.write_bytes(b"first")
    host.upload(source, str(target), SILENT)
    inode = target.stat().st_ino
    host.upload(source, str(target), SILENT)
    assert target.stat().st_ino == inode
    source.write_bytes(b"other")
    host.upload(source, str(target), SILENT)
    assert target.read_bytes() == b"other"


def test_a_mirror_holds_the_named_parts_that_exist(host, folder):
    files = {"top": b"", "a/b/large": random.Random(1).randbytes(2_500_000), f"a/{ODD}": b"odd", "c/d": b"nested"}
    host.call(operations.write, {f"{folder}/{name}": data for name, data in files.items()})
    (folder / "a/empty").mkdir()
    (folder / "a/link").symlink_to(folder / "c/d")
    with host.mirror(str(folder), ["top", "a", "a/b", "c/d", "absent", "top/below"]) as mirror:
        assert {name: (mirror / name).read_bytes() for name in files} == files
        assert (mirror / "a/empty").is_dir()
        assert (mirror / "a/link").read_bytes() == b"nested"
        assert not (mirror / "absent").exists()


def test_a_mirror_holds_the_files_that_match_its_patterns(host, folder):
    host.call(operations.write, {f"{folder}/a/b/wanted.log": b"1", f"{folder}/a/b/big.prof": b"2"})
    with host.mirror(str(folder), ["a"], only=["*/*.log"]) as mirror:
        assert (mirror / "a/b/wanted.log").read_bytes() == b"1"
        assert (mirror / "a/b/big.prof").exists() == (not host.name)
