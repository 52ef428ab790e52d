import subprocess
import sys

import pytest

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.hosts.ssh.host import SshHost
from clusterbench.hosts.ssh.ssh_config import resolve


@pytest.fixture(params=[pytest.param("ssh -G", marks=pytest.mark.cluster), "paramiko"])
def reader(request, monkeypatch):
    if request.param == "paramiko":
        monkeypatch.setenv("PATH", "")


@pytest.fixture
def config(tmp_path):
    def config(text):
        (tmp_path / "config").write_text(f"{text}\nHost *\nIdentityFile {tmp_path}/key-%h\n")
        return tmp_path / "config"

    return config


@pytest.mark.parametrize("name", ["-v", "me@-v", "-l@host", "", "me@", "a b", "a;b", "$(a)", "a\n", "a'b@c"])
def test_a_name_that_is_no_host_is_refused(name):
    with pytest.raises(UsageError, match="is not a host name"):
        SshHost(name)


def test_paramiko_is_not_imported_until_it_is_needed():
    code = "import sys, clusterbench.hosts.ssh.host as h; h.SshHost('login'); sys.exit('paramiko' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_chain_of_jump_hosts_keeps_each_ones_user_and_port(reader, config, tmp_path):
    text = "Host end\nHostName end.test\nUser no\nProxyJump a,ssh://Bo@b:23,cy@[::1]:24\nHost a\nUser al\nPort 25"
    route = list(resolve("me@end", config(text)).route())
    assert [(hop["User"], hop["HostName"], hop["Port"]) for hop in route] == [
        ("al", "a", "25"),
        ("Bo", "b", "23"),
        ("cy", "::1", "24"),
        ("me", "end.test", "22"),
    ]
    assert route[-1].identity_files() == [tmp_path / "key-end.test"]


def test_jump_hosts_in_a_circle_are_refused(reader, config):
    with pytest.raises(UsageError, match="circle"):
        resolve("a", config("Host a\nProxyJump b\nHost b\nProxyJump a"))


def test_a_missing_or_broken_config_is_named(reader, config, tmp_path):
    with pytest.raises(UsageError, match="absent: no such ssh config"):
        resolve("a", tmp_path / "absent")
    with pytest.raises(UsageError, match=r"[Nn]onsense"):
        resolve("a", config("Nonsense"))


@pytest.mark.cluster
def test_include_and_match_are_followed(config, tmp_path):
    (tmp_path / "more").write_text("Match host other\nPort 1\nMatch host a\nPort 2\n")
    (tmp_path / "more").chmod(0o600)
    assert resolve("a", config(f"Include {tmp_path}/more"))["Port"] == "2"


def test_with_no_ssh_program_include_is_refused_rather_than_skipped(config, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="only the ssh program can follow Include"):
        resolve("a", config("Include more"))


@pytest.mark.parametrize(
    ("has_ssh", "asked", "chosen"),
    [(True, None, "openssh"), (False, None, "paramiko"), (True, "paramiko", "paramiko"), (False, "openssh", "openssh")],
)
def test_the_client_is_the_ssh_program_where_it_is_installed(tmp_path, monkeypatch, has_ssh, asked, chosen):
    if has_ssh:
        (tmp_path / "ssh").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert SshHost("login", client=asked).client == chosen


@pytest.mark.parametrize("keyword", ["RevokedHostKeys", "KnownHostsCommand"])
def test_paramiko_refuses_a_source_of_revoked_keys_that_it_cannot_read(reader, config, connect, keyword):
    host = connect(config(f"{keyword} /bin/true\nProxyCommand /bin/false"), "paramiko")
    with pytest.raises(ClusterbenchError, match=f"^login: paramiko cannot use {keyword}; install OpenSSH"):
        host.call(operations.read, [])
