"""Pushing and pulling, with a real registry on the login host's loopback and a stand-in for ECR's API."""

import base64
import io
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from clusterbench.errors import ClusterbenchError
from clusterbench.images.engines import credentials
from clusterbench.images.engines.output import EngineOutput
from clusterbench.images.prepare import push
from clusterbench.progress import SILENT, Progress
from tests.images.archives import classic, obtained, write
from tests.lab import wait_until

cluster = pytest.mark.cluster
REGISTRY = "localhost:5070"
PASSWORD = "s3cret:pass word"


def encoded(password=PASSWORD):
    return base64.b64encode(f"AWS:{password}".encode()).decode()


def configure(folder, **config):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))


def install_helper(folder, script):
    helper = folder / "docker-credential-test"
    helper.write_text(f"#!/bin/sh\n{script}\n")
    helper.chmod(0o755)
    return f"{folder}:{os.defpath}"


@pytest.fixture(scope="module")
def registry(lab):
    """Yields the environment that lets Podman use it without TLS."""
    folder = lab.folder()
    (folder / "users").write_bytes(subprocess.check_output(["htpasswd", "-Bbn", "-C4", "AWS", PASSWORD]))
    config = {
        "version": "0.1",
        "http": {"addr": REGISTRY},
        "storage": {"filesystem": {"rootdirectory": str(folder / "store")}},
        "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}},
    }
    (folder / "config.yml").write_text(json.dumps(config))
    (folder / "registries.conf").write_text(f'[[registry]]\nlocation = "{REGISTRY}"\ninsecure = true\n')
    log = folder / "log"
    log.touch()
    log.chmod(0o666)
    server = lab.start("sh", "-c", "echo $$ > pid; exec docker-registry serve config.yml > log 2>&1", cwd=folder)
    wait_until(lambda: "listening on" in log.read_text())
    yield {"CONTAINERS_REGISTRIES_CONF": folder / "registries.conf"}
    lab.run("kill", (folder / "pid").read_text().strip())
    server.communicate()


@cluster
@pytest.mark.parametrize(("engine", "store"), [("docker", "file"), ("podman", "helper")])
def test_credentials_serve_a_push_a_private_ref_and_a_private_base(user, registry, engine, store):
    env = {**registry, "DOCKER_CONFIG": user.folder / "docker"}
    if store == "file":
        configure(user.folder / "docker", auths={REGISTRY: {"auth": encoded()}}, credHelpers={"r.example": "broken"})
    else:
        configure(user.folder / "docker", credsStore="test")
        answer = json.dumps({"Username": "AWS", "Secret": PASSWORD})
        env["PATH"] = install_helper(user.folder / "docker", f"test $(cat) = {REGISTRY} && echo '{answer}'")
    repository = f"{REGISTRY}/team/{engine}-{store}"
    image = user.prepare(engine, env=env, build=user.context(f"ENV STORE={store}"), push=repository)
    assert (image.pull, image.archive) == (f"{repository}:{image.digest[:32]}", "")

    user.run(engine, "rmi", image.pull, image.tag)
    assert user.prepare(engine, env=env, ref=image.pull).digest == image.digest
    logs = user.log()
    for run in ("RUN", "RUN --mount=type=tmpfs,target=/scratch"):
        user.run(engine, "rmi", image.pull)
        (user.folder / "context/Dockerfile").write_text(f"ARG BASE\nFROM $BASE\n{run} echo from-$STORE")
        user.prepare(engine, env=env, build=user.folder / "context", args={"BASE": image.pull})
        assert f"from-{store}" in user.log()
        logs += user.log()
    assert PASSWORD not in logs and encoded() not in logs


@cluster
@pytest.mark.parametrize("engine", ["docker", "podman"])
@pytest.mark.parametrize("auths", [{}, {REGISTRY: {"auth": encoded("wr0ng")}}], ids=["no login", "wrong password"])
def test_a_refused_push_says_how_to_log_in(user, registry, engine, auths):
    configure(user.folder / "docker", auths=auths)
    env = {**registry, "DOCKER_CONFIG": user.folder / "docker"}
    archive = write(user.folder / "a.tar", classic())
    error = user.prepare(engine, env=env, archive=archive, push=f"{REGISTRY}/refused", status=1)
    assert f"the registry refused the push; run `docker login {REGISTRY}`" in error
    assert "wr0ng" not in error and encoded("wr0ng") not in error


@cluster
@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_ref_that_is_nowhere_is_a_clear_error(user, registry, engine):
    error = user.prepare(engine, env=registry, ref=f"{REGISTRY}/absent:1", status=1)
    assert error.startswith(f"{REGISTRY}/absent:1: this machine does not have the image, and cannot pull it; check")


class Ecr(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        action, repositories = self.headers["X-Amz-Target"].rpartition(".")[2], self.server.repositories
        status, answer = 200, {}
        if action in self.server.denied:
            status, answer = 400, {"__type": "AccessDeniedException"}
        elif action == "GetAuthorizationToken":
            answer = {"authorizationData": [{"authorizationToken": encoded()}]}
        elif action == "CreateRepository":
            repositories.append(request["repositoryName"])
        elif request["repositoryNames"][0] not in repositories:
            status, answer = 400, {"__type": "RepositoryNotFoundException"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def ecr(monkeypatch):
    """Makes the local registry count as ECR's, with its host for a region and its port for an account."""
    with HTTPServer(("127.0.0.1", 0), Ecr) as server:
        server.repositories, server.denied = [], set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        monkeypatch.setattr(credentials, "ECR_REGISTRY", re.compile(r"(?P<region>localhost):(?P<account>5070)"))
        yield server
        server.shutdown()


@cluster
def test_an_ecr_token_serves_a_push_and_a_pull(docker, registry, ecr, context, tmp_path):
    found = obtained(build=context("ENV STORE=ecr"), push=f"{REGISTRY}/team/ecr")
    image = push(found, SILENT)
    docker("rmi", image.pull, image.tag)
    log = io.BytesIO()
    assert obtained(ref=image.pull, log=log).image.digest == image.digest
    assert ecr.repositories == ["team/ecr"]
    assert b"Downloaded newer image" in log.getvalue() and PASSWORD.encode() not in log.getvalue()
    assert not (tmp_path / "docker").exists()


def test_an_ecr_name_gives_its_account_and_region():
    match = credentials.ECR_REGISTRY.fullmatch("123456789012.dkr.ecr.eu-west-1.amazonaws.com")
    assert (match["account"], match["region"]) == ("123456789012", "eu-west-1")


def test_an_ecr_repository_is_created_once_and_only_for_a_push(ecr):
    assert credentials.login_for(f"{REGISTRY}/pulled:1", SILENT).secret == PASSWORD
    for _ in range(2):
        credentials.login_for(f"{REGISTRY}/a/b:1", SILENT, create_repository=True)
    assert ecr.repositories == ["a/b"]
    ecr.denied = {"DescribeRepositories"}
    assert credentials.login_for(f"{REGISTRY}/c:1", SILENT, create_repository=True).secret == PASSWORD


def test_without_an_ecr_token_dockers_login_serves_or_the_error_says_why(ecr, tmp_path, monkeypatch):
    ecr.denied = {"GetAuthorizationToken"}
    with pytest.raises(ClusterbenchError, match=r"no ECR token .*AccessDenied.*check your AWS credentials"):
        credentials.login_for(f"{REGISTRY}/a:1", SILENT)
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(ClusterbenchError, match=r"install clusterbench\[s3\]"):
        credentials.login_for(f"{REGISTRY}/a:1", SILENT)
    configure(tmp_path / "docker", auths={REGISTRY: {"auth": encoded("stored")}})
    assert credentials.login_for(f"{REGISTRY}/a:1", SILENT).secret == "stored"


@pytest.mark.parametrize("script", ["echo hunter2; exit 1", "echo hunter2", None], ids=["fails", "babbles", "absent"])
def test_a_broken_helper_is_a_warning_that_does_not_quote_it(tmp_path, monkeypatch, script):
    configure(tmp_path / "docker", credsStore="test")
    if script:
        monkeypatch.setenv("PATH", install_helper(tmp_path, script))
    warnings, progress = [], Progress()
    progress.warn = warnings.append
    assert credentials.login_for(f"{REGISTRY}/a:1", progress) is None
    assert len(warnings) == 1 and "hunter2" not in warnings[0]


def test_a_secret_that_a_registry_echoes_reaches_neither_log_nor_error():
    log, login = io.BytesIO(), credentials.Login(REGISTRY, "AWS", PASSWORD)
    with EngineOutput(log, SILENT).during("Pushing", login) as output:
        output.write(f"denied: Basic {encoded()} ({PASSWORD})\n")
    assert log.getvalue() == b"denied: Basic *** (***)\n"
    assert str(output.push_failure("a")).endswith("denied: Basic *** (***)")
    assert PASSWORD not in repr(login)
