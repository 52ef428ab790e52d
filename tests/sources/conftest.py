from functools import partial

import pytest

from tests.sources.origins import Repo, Server, Shipped


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """An empty one, and none of the user's git settings, logins or proxies."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return home / "cache/clusterbench"


@pytest.fixture
def server(tmp_path_factory):
    yield (server := Server(tmp_path_factory.mktemp("served")))
    server.stop()


@pytest.fixture
def repo(server):
    """Also at `repo.url`."""
    repo = Repo(server.folder / "app")
    repo.url = f"{server.url}/app"
    return repo


@pytest.fixture
def ship(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return partial(Shipped, tmp_path / "run")
