"""Checksums, the cache, and logins."""

import json
import re
import ssl
import subprocess

import pytest

from clusterbench import UsageError, load_config
from clusterbench.config.keys.credentials import shown_url
from clusterbench.errors import ClusterbenchError
from tests.lab import wait_until
from tests.project import Project
from tests.sources.origins import entry, tar_of


@pytest.mark.parametrize("typed", [{}, {"sha256": "0" * 64}, {"sha256": "..."}, {"sha256": ""}])
def test_a_missing_or_wrong_checksum_is_answered_with_the_right_one(ship, server, typed):
    source = server.offer("data", b"1")
    with pytest.raises(UsageError, match=source["sha256"]):
        ship({"url": source["url"], **typed})
    assert ship(source | {"sha256": source["sha256"].upper()}).files == {"data": b"1"}
    assert len(server.requests) == 1


def test_a_new_url_with_the_old_checksum_does_not_get_the_old_file(ship, server):
    old, new = server.offer("v1", b"1"), server.offer("v2", b"2")
    ship(old)
    with pytest.raises(UsageError, match=f"has the sha256 {new['sha256']}, not {old['sha256']}"):
        ship(old | {"url": new["url"]})


def test_the_id_follows_the_content_and_not_the_mirror(ship, server):
    source = server.offer("a.tgz", tar_of(entry("a", b"1")))
    ids = ship(source).ids
    assert ship(source | {"url": (server.folder / "a.tgz").as_uri()}).ids == ids
    assert ship(server.offer("a.tgz", tar_of(entry("a", b"2")))).ids != ids


def test_a_second_deploy_needs_no_network_and_a_damaged_copy_is_fetched_again(ship, server, cache):
    source = server.offer("data", b"right")
    ship(source)
    next(cache.rglob(source["sha256"])).write_text("wrong")
    assert ship(source).files == {"data": b"right"}
    server.stop()
    assert ship(source).files == {"data": b"right"}


def test_a_server_that_calls_a_tarball_gzip_encoded_gives_the_published_checksum(ship, server):
    server.headers = {"Content-Encoding": "gzip"}
    assert ship(server.offer("a.tar.gz", tar_of(entry("a", b"1")))).files == {"a": b"1"}


def test_a_failed_download_names_its_cause_and_leaves_nothing(ship, server, cache):
    source = server.offer("data", bytes(100))
    with pytest.raises(ClusterbenchError, match=r"typo \(HTTP status 404\)"):
        ship(source | {"url": f"{server.url}/typo"})
    server.cuts_short = True
    with pytest.raises(ClusterbenchError, match=r"cannot download .*50 more expected"):
        ship(source)
    server.stop()
    with pytest.raises(ClusterbenchError, match=r"data \(Connection refused\)"):
        ship(source)
    assert {path.name for path in cache.rglob("*") if path.is_file()} == {"lock"}


def test_a_cache_that_cannot_be_written_is_named(ship, server, cache):
    cache.parent.touch()
    with pytest.raises(ClusterbenchError, match="set XDG_CACHE_HOME"):
        ship(server.offer("data", b"1"))


@pytest.mark.parametrize("kind", ["url", "git"])
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_deploy_waits_for_another_that_is_fetching_and_survives_its_death(project, server, repo, kind, is_killed):
    repo.commit("one", {"data": "x" * 3_000_000})
    source = server.offer("data", b"x" * 3_000_000) if kind == "url" else {"git": repo.url}
    config = json.dumps({"files": [source], "command": 'echo "seen: $(wc -c < data)"'})
    other = Project(project.folder, run="other")
    server.may_finish.clear()
    first = other.start_deploy(config, "--dry-run")
    wait_until(lambda: server.requests)
    second = project.start_deploy(None)
    assert any("Waiting for another deploy" in line for line in second.stdout)
    if is_killed:
        first.kill()
    server.may_finish.set()
    other.finish(first, -9 if is_killed else 0)
    project.finish(second)
    assert project.printed() == ["3000000"]
    assert kind == "git" or len(server.requests) == 1 + is_killed
    assert not other.run.exists()


def test_credentials_are_used_but_never_stored_or_shown(project, server, repo, cache):
    repo.commit("one")
    (cache.parents[1] / ".gitconfig").write_text("[credential]\nhelper = store\n")
    source, server.login = server.offer("data", b"1"), "me:top_secr/et"

    def config(password):
        host = server.url.replace("//", f"//me:{password}@")
        files = [source | {"url": f"{host}/data?token=top_secr"}, {"git": f"{host}/app"}]
        return json.dumps({"benchmarks": {"b": {"files": files, "command": "cat data version"}}})

    output = project.deploy(config("top_secr-wrong"), status=1) + project.deploy(config("top_secr%2Fet"))
    assert "check the login" in output
    assert project.statuses() == {"ok": 1}
    server.login = "me:changed"
    output += project.deploy(config("top_secr%2Fet"))
    assert "Authentication failed" in output
    stored = [path for folder in (project.run, cache.parents[1]) for path in folder.rglob("*") if path.is_file()]
    assert [path for path in stored if b"top_secr" in path.read_bytes()] == []
    assert "top_secr" not in output


@pytest.mark.cluster
def test_https_needs_a_certificate_that_is_trusted(ship, server, repo, tmp_path, monkeypatch):
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert {names}".split(), check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    server.socket, server.url = context.wrap_socket(server.socket, server_side=True), server.url.replace(":", "s:", 1)
    repo.commit("one")
    sources = {"REQUESTS_CA_BUNDLE": server.offer("data", b"1"), "GIT_SSL_CAINFO": {"git": f"{server.url}/app"}}
    for variable, source in sources.items():
        with pytest.raises(ClusterbenchError, match="certificate"):
            ship(source)
        monkeypatch.setenv(variable, str(tmp_path / "cert"))
    assert set(ship(*sources.values()).files) == {"data", "version"}


def test_netrc_gives_the_login(ship, server, repo, cache):
    repo.commit("one")
    server.login = "me:secret"
    (cache.parents[1] / ".netrc").write_text("machine 127.0.0.1 login me password secret\n")
    assert set(ship(server.offer("data", b"1"), {"git": repo.url}).files) == {"data", "version"}


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://token@host/a", "https://host/a"),
        ("https://me:p@ss@host:8/a@1", "https://host:8/a@1"),
        ("https://me:pa/ss@host/a", "https://host/a"),
        ("https://host:8/a@1", "https://host:8/a@1"),
        ("https://host/a?X-Amz-Signature=1&v=2&sig=3", "https://host/a?X-Amz-Signature=(hidden)&v=2&sig=(hidden)"),
        ("ssh://git@host/a", "ssh://git@host/a"),
        ("git@host:a", "git@host:a"),
    ],
)
def test_only_credentials_are_taken_out_of_a_url(url, shown):
    assert shown_url(url) == shown


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("'https://me:top_secr@127.0.0.1/a'", "'https://127.0.0.1/a' is no path"),
        ("{url: 'https://me:top_secr/et@127.0.0.1/a'}", "%2F"),
        ("{url: 'ftp://me:top_secr@127.0.0.1/a'}", "starts with https://"),
        ("{url: 'https://{{ n }}@127.0.0.1/a'}", "comes from a parameter"),
        ("{url: 'http://127.0.0.1/a', sha265: x}", "did you mean 'sha256'"),
        ("{url: 'http://127.0.0.1/a', git: .}", "exactly one of path, url and git"),
        ("{git: ., branch: main}", "unknown key 'branch'; choose from into, git, rev"),
        ("{git: nowhere}", "'nowhere' does not exist"),
        ("{git: ., rev: a..b}", "does not name one commit"),
        ("{git: ., rev: --all}", "does not name one commit"),
        ("{git: ., rev: ''}", "is empty"),
        ("{git: [.]}", "needs a single value"),
        ("{git: ., into: ../x}", "outside the working folder"),
    ],
)
def test_a_bad_entry_is_named_with_its_line(project, source, message):
    path = project.write("bench.yaml", f"command: x {{{{ n }}}}\nparams: {{n: [top_secr]}}\nfiles:\n  - {source}\n")
    with pytest.raises(UsageError, match=f"bench.yaml:[34]: .*{re.escape(message)}") as raised:
        load_config(path)
    assert "top_secr" not in str(raised.value)
