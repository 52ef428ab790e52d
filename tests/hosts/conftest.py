import contextlib

import pytest

from clusterbench.hosts.ssh.host import SshHost
from tests.hosts.sshd import CLIENTS, Site
from tests.hosts.terminal import Terminal


@pytest.fixture(autouse=True)
def nothing_of_this_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("SSH_AUTH_SOCK", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def site(lab, tmp_path, stack):
    return Site(lab, tmp_path, stack)


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture
def connect(stack):
    def connect(config, client=None, name="login", **options):
        return stack.enter_context(contextlib.closing(SshHost(name, config=config, client=client, **options)))

    return connect


@pytest.fixture
def terminal(stack):
    return lambda *arguments: stack.enter_context(contextlib.closing(Terminal(*arguments)))
