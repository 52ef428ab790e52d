import subprocess
import sys

import pytest

from clusterbench.errors import UsageError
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
    ("text", "files", "wanted"),
    [
        ("", {}, False),
        ("GSSAPIAuthentication yes", {}, False),  # Debian's default; the server's offer decides
        ("ControlPath {}/master", {}, False),
        ("ControlPath {}/master", {"master": ""}, True),
        ("ControlPath {}/master\nControlMaster auto", {}, True),
        ("IdentityAgent {}/agent", {}, True),
        ("CertificateFile {}/certificate", {}, True),
        ("", {"key-a-cert.pub": ""}, True),
        ("", {"key-a.pub": "sk-ssh-ed25519@openssh.com AAAA"}, True),
        ("", {"key-a.pub": "ssh-ed25519 AAAA"}, False),
    ],
)
def test_the_ssh_program_is_wanted_only_for_what_paramiko_lacks(reader, config, tmp_path, text, files, wanted):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert resolve("a", config(text.format(tmp_path))).needs_openssh() == wanted
