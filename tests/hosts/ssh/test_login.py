"""Getting in: routes, keys and prompts."""

import shlex
import subprocess

import pytest

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts import operations
from tests.hosts.sshd import PASSWORD, RecordedProgress, hostname, make_key, public
from tests.lab import wait_until

pytestmark = pytest.mark.cluster

PROGRAM = """
import sys
from pathlib import Path
from clusterbench.hosts import operations
from clusterbench.hosts.ssh.host import SshHost
host = SshHost("login", config=Path(sys.argv[1]), client=sys.argv[2])
try:
    print("reached", host.call(operations.run, ["hostname"])[1])
except KeyboardInterrupt:
    print("got", input("interrupted"))
host.close()
"""


def test_paramiko_serves_a_machine_with_no_ssh_program(site, connect, monkeypatch):
    monkeypatch.setenv("PATH", "")
    config = site.config(UserKnownHostsFile=site.lab.directory / "conf/known_hosts", User="nobody")
    assert hostname(connect(config, name="labuser@login")) == "login"
    with pytest.raises(ClusterbenchError, match="there is no ssh program here"):
        hostname(connect(config, "openssh"))


def test_a_chain_of_jump_hosts_is_taken_in_order(site, connect, client):
    host = connect(
        site.config("Host node1\nHostName node1", HostName="node2", ProxyJump="gate,labuser@node1:22"), client
    )
    assert hostname(host) == "node2"
    assert host.call(operations.run, ["printenv", "SSH_CLIENT"])[1].startswith(f"{site.lab.network}.11 ")


def test_a_proxy_command_is_used(site, connect, client):
    proxy = shlex.join(["ssh", "-F", str(site.config()), "-W", "%h:%p", "login"])
    assert hostname(connect(site.config(HostName="node1", ProxyCommand=proxy), client)) == "node1"


def test_a_failed_first_connection_is_reported_at_once(site, connect, client):
    progress = RecordedProgress()
    with pytest.raises(ClusterbenchError, match=r"^login: cannot connect .*refused.*`ssh -F"):
        hostname(connect(site.config(Port=2199), client, progress=progress))
    with pytest.raises(ClusterbenchError, match=r"^login: cannot connect .*no tunnel today"):
        hostname(connect(site.config(ProxyCommand="sh -c 'echo no tunnel today >&2'"), client, progress=progress))
    assert progress.lines == []


def test_a_refused_key_is_reported_with_advice(site, connect, client, tmp_path):
    with pytest.raises(ClusterbenchError, match=r"^login: the login was refused .*publickey.*`ssh -F"):
        hostname(connect(site.config(IdentityFile=make_key(tmp_path / "key")), client))


def test_the_agent_is_used_unless_the_config_forbids_it(site, connect, client, tmp_path, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", site.agent(make_key(tmp_path / "other"), site.user_key))
    assert hostname(connect(site.config(IdentityFile=tmp_path / "absent"), client)) == "login"
    with pytest.raises(ClusterbenchError, match="refused"):
        hostname(connect(site.config(IdentityFile=tmp_path / "absent", IdentitiesOnly="yes"), client))


@pytest.mark.parametrize("named", ["key", "key.pub"])
def test_the_agent_signs_for_a_key_of_which_only_the_public_half_is_here(site, connect, tmp_path, monkeypatch, named):
    monkeypatch.setenv("SSH_AUTH_SOCK", site.agent(site.user_key))
    (tmp_path / "key.pub").write_text(public(site.user_key))
    assert hostname(connect(site.config(IdentityFile=tmp_path / named, IdentitiesOnly="yes"), "paramiko")) == "login"


def test_the_configs_key_is_tried_before_a_crowded_agent_uses_up_the_tries(site, connect, tmp_path, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", site.agent(*(make_key(tmp_path / f"key{n}") for n in range(7))))
    assert hostname(connect(site.config(), "paramiko")) == "login"


@pytest.mark.parametrize("kind", ["rsa", "ecdsa"])
def test_other_kinds_of_key_work(site, connect, kind):
    key = make_key(site.lab.folder() / "key", kind=kind)
    config = site.config(Port=site.sshd(AuthorizedKeysFile=f"{key}.pub"), IdentityFile=key)
    assert hostname(connect(config, "paramiko")) == "login"


@pytest.mark.parametrize("in_agent", [False, True])
def test_a_user_certificate_needs_the_ssh_program(site, connect, tmp_path, monkeypatch, in_agent):
    authority, key = make_key(site.lab.folder() / "authority"), make_key(tmp_path / "key")
    subprocess.run(["ssh-keygen", "-q", "-s", authority, "-I", "user", "-n", "labuser", key], check=True)
    if in_agent:
        monkeypatch.setenv("SSH_AUTH_SOCK", site.agent(key))
    port = site.sshd(TrustedUserCAKeys=f"{authority}.pub")
    config = site.config(Port=port, IdentityFile=tmp_path / "absent" if in_agent else key)
    assert hostname(connect(config)) == "login"
    if in_agent:  # paramiko may load a certificate that lies beside its key
        with pytest.raises(ClusterbenchError, match=r"login was refused.*certificates.*--ssh openssh"):
            hostname(connect(config, "paramiko"))


def test_a_cipher_that_paramiko_lacks_needs_the_ssh_program(site, connect):
    config = site.config(Port=site.sshd(Ciphers="chacha20-poly1305@openssh.com"))
    assert hostname(connect(config)) == "login"
    with pytest.raises(ClusterbenchError, match=r"cannot use the server's algorithms.*--ssh openssh"):
        hostname(connect(config, "paramiko"))


def test_a_control_master_spares_the_login(site, connect):
    relay = site.relay()
    sharing = {"ControlMaster": "auto", "ControlPersist": 60, "ControlPath": site.lab.folder() / "master"}
    config = site.config(**relay.options, **sharing)
    site.stack.callback(subprocess.run, ["ssh", "-F", config, "-O", "exit", "login"], capture_output=True)
    for _ in range(2):
        host = connect(config)
        assert (hostname(host), host.client) == ("login", "openssh")
        host.close()
    assert relay.connections == 1


def test_settings_meant_for_a_terminal_do_no_harm(site, connect, client):
    assert hostname(connect(site.config(RequestTTY="force", RemoteCommand="tmux attach"), client)) == "login"


def test_a_passphrase_is_asked_for_until_it_is_right(site, terminal, client):
    key = make_key(site.lab.folder() / "key", "a long phrase")
    user = terminal(
        "-c", PROGRAM, site.config(Port=site.sshd(AuthorizedKeysFile=f"{key}.pub"), IdentityFile=key), client
    )
    user.answer("assphrase for", "wrong")
    user.answer("assphrase for", "a long phrase")
    user.expect("reached login")
    assert "a long phrase" not in user.screen


@pytest.mark.parametrize(
    "server",
    [
        {"PasswordAuthentication": "yes", "AuthenticationMethods": "password"},
        {"KbdInteractiveAuthentication": "yes", "AuthenticationMethods": "publickey,keyboard-interactive"},
    ],
    ids=["password", "second factor"],
)
def test_a_secret_is_asked_for_until_it_is_right(site, terminal, client, server):
    user = terminal("-c", PROGRAM, site.config(Port=site.sshd(UsePAM="yes", **server), User=site.account()), client)
    user.answer("assword: ", "wrong")
    user.answer("assword: ", PASSWORD)
    user.expect("reached login")
    assert user.finish() == 0
    assert PASSWORD not in user.screen


def test_the_ssh_program_may_speak_to_the_user_but_the_profile_may_not(site, terminal):
    (site.lab.shared / "notice").write_text("Approve the login on your phone\n")
    name = site.account(files={".bash_profile": "echo Your quota; echo Your quota >&2\n"})
    user = terminal("-c", PROGRAM, site.config(Port=site.sshd(Banner=site.lab.shared / "notice"), User=name), "openssh")
    assert user.finish() == 0
    assert user.screen.split() == ["Approve", "the", "login", "on", "your", "phone", "reached", "login"]


def test_batch_mode_asks_nothing(site, terminal, client):
    port = site.sshd(PasswordAuthentication="yes", AuthenticationMethods="password")
    user = terminal("-c", PROGRAM, site.config(Port=port, BatchMode="yes"), client)
    assert user.finish() == 1
    assert "the login was refused" in user.screen


def test_ctrl_c_at_a_jump_hosts_prompt_gives_the_terminal_back(site, terminal, client):
    port = site.sshd(UsePAM="yes", KbdInteractiveAuthentication="yes", AuthenticationMethods="keyboard-interactive")
    user = terminal("-c", PROGRAM, site.config(HostName="node1", ProxyJump=f"gate:{port}"), client)
    user.expect("assword: ")
    assert not user.echoes()
    user.type("\x03")
    user.expect("interrupted")
    wait_until(user.echoes, 10)
    user.type("the next command\n")
    user.expect("got the next command")
