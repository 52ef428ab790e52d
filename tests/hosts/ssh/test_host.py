"""Lost connections and Ctrl-C."""

import subprocess
import threading

import pytest

from clusterbench.errors import ClusterbenchError, ConnectionLost
from clusterbench.hosts import operations
from clusterbench.hosts.ssh import host as ssh_host
from clusterbench.hosts.ssh import rpc
from tests.hosts.sshd import RecordedProgress, hostname
from tests.lab import wait_until

pytestmark = pytest.mark.cluster


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(ssh_host, "RECONNECT_PAUSES", (0, 0.01, 0.02))


@pytest.fixture
def relay(site):
    return site.relay()


@pytest.fixture
def progress():
    return RecordedProgress()


@pytest.fixture
def host(site, relay, connect, client, progress):
    return connect(site.config(**relay.options), client, progress=progress)


@pytest.fixture
def interrupted(lab, relay):
    """A command that counts its starts in a file, and whose connection is cut while it first runs."""
    starts, go = (folder := lab.folder()) / "starts", folder / "go"

    def cut():
        wait_until(starts.exists)
        relay.cut()
        go.touch()

    threading.Thread(target=cut, daemon=True).start()
    return ["sh", "-c", f"echo start >> {starts}; until [ -e {go} ]; do sleep 0.05; done; echo done"], starts


def test_a_call_is_repeated_after_a_drop(host, progress, interrupted):
    command, starts = interrupted
    assert host.call(operations.run, command) == (0, "done\n", "")
    assert starts.read_text() == "start\nstart\n"
    assert progress.lines == ["Lost the connection to login; reconnecting.", "Connected to login again."]


def test_a_submission_is_never_repeated(host, interrupted):
    command, starts = interrupted
    with pytest.raises(ConnectionLost, match="may or may not have run"):
        host.call(operations.run_once, command)
    assert hostname(host) == "login"
    assert starts.read_text() == "start\n"


def test_silence_is_a_drop_but_a_slow_call_is_not(site, relay, connect, client, monkeypatch):
    monkeypatch.setattr(rpc, "HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr(rpc, "SILENCE_SECONDS", 1.5)
    host = connect(site.config(relay.gate, HostName="node1", ProxyJump="gate"), client)
    assert host.call(operations.run_once, ["sleep", "2.5"])[0] == 0
    assert relay.connections == 1
    relay.silence()
    assert host.call(operations.run_once, ["hostname"]) == (0, "node1\n", "")  # no doubt: it was not sent before
    assert relay.connections == 2


def test_reconnecting_outlasts_an_outage_but_not_for_ever(host, relay):
    hostname(host)
    relay.refusals = 2
    relay.cut()
    assert hostname(host) == "login"
    relay.refusals = 3
    relay.cut()
    with pytest.raises(ClusterbenchError, match=r"Gave up reconnecting\. Submitted jobs go on") as caught:
        host.call(operations.run_once, ["true"])
    assert not isinstance(caught.value, ConnectionLost)
    assert hostname(host) == "login"


def test_reconnecting_stops_at_a_key_that_is_no_longer_trusted(site, host, relay):
    hostname(host)
    site.known_hosts.write_text("")
    relay.cut()
    with pytest.raises(ClusterbenchError, match="host key is unknown"):
        hostname(host)
    assert relay.connections == 2


def test_a_call_that_always_kills_the_server_is_not_repeated_for_ever(site, connect):
    with pytest.raises(ClusterbenchError, match="dropped 5 times in a row"):
        connect(site.config()).call(operations.run, ["sh", "-c", "kill $PPID"])


CANCELLING = """
import sys
from pathlib import Path
from clusterbench.hosts import operations
from clusterbench.hosts.ssh.host import SshHost
from clusterbench.progress import Progress
class Aloud(Progress):
    say = staticmethod(print)
config, client, folder = sys.argv[1:]
host = SshHost("login", config=Path(config), client=client, progress=Aloud())
submit = f"cd {folder}; touch started; until [ -e go ]; do sleep 0.05; done; touch job"
try:
    host.call(operations.run_once, ["sh", "-c", submit])
except KeyboardInterrupt:
    print("interrupted")
    print("found", host.call(operations.names, folder))
host.close()
"""


@pytest.mark.parametrize("route", ["paramiko", "paramiko proxy", "openssh", "openssh jump", "openssh master"])
def test_after_ctrl_c_the_same_connection_serves_a_cancel_that_sees_the_submission(site, relay, terminal, route):
    folder, direct = site.lab.folder(), site.config(**relay.options)
    options = {
        "": relay.options,
        "proxy": {"HostName": "node1", "ProxyCommand": f"ssh -F {direct} -W %h:%p login"},
        "jump": {"HostName": "node1", "ProxyJump": "gate"},
        "master": {**relay.options, "ControlPath": site.lab.folder() / "master"},
    }
    client, _, way = route.partition(" ")
    config = site.config(relay.gate, **options[way])
    if way == "master":
        master = site.stack.enter_context(subprocess.Popen(["ssh", "-F", config, "-M", "-N", "login"]))
        site.stack.callback(master.terminate)
        wait_until(options[way]["ControlPath"].exists)
    user = terminal("-c", CANCELLING, config, client, folder)
    wait_until((folder / "started").exists)
    user.type("\x03")
    user.expect("interrupted")
    (folder / "go").touch()
    user.expect("found ['go', 'job', 'started']")
    assert user.finish() == 0
    assert "reconnecting" not in user.screen
