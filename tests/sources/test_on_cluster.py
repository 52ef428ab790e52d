"""Sources that only a laptop can reach, measured on Slurm."""

import contextlib
import json
import subprocess

import pytest

from tests.hosts.sshd import Site
from tests.lab import UID
from tests.project import Project
from tests.sources.origins import Repo, entry, link, tar_of

pytestmark = pytest.mark.cluster


def test_sources_are_fetched_here_and_arrive_over_ssh(lab, on_cluster, server, repo, tmp_path):
    repo.commit("committed")
    tool = server.offer("tool.tgz", tar_of(entry("t/show", b"#!/bin/sh\ncat $1", mode=0o755), link("t/alias", "show")))
    config = {"files": [{"git": repo.url}, tool | {"into": "bin"}], "command": 'echo "seen: $(bin/alias version)"'}
    laptop = Project(tmp_path)
    laptop.write("bench.yaml", json.dumps(config))
    with contextlib.ExitStack() as stack:
        ssh_config = Site(lab, tmp_path, stack).config()
        laptop.clusterbench("deploy", "bench.yaml", f"login:{on_cluster.run}", "--ssh-config", ssh_config)
    assert on_cluster.printed() == ["committed"]
    assert on_cluster.column("node")[0].startswith("node")


def test_a_repository_is_fetched_over_ssh(lab, ship, tmp_path, monkeypatch):
    repo = Repo(lab.folder() / "app")
    commit = repo.commit("one")
    subprocess.run(["chown", "--recursive", str(UID), repo.folder], check=True)
    with contextlib.ExitStack() as stack:
        monkeypatch.setenv("GIT_SSH_COMMAND", f"ssh -F {Site(lab, tmp_path, stack).config()}")
        assert ship({"git": f"login:{repo.folder}"}).labels == {"commit": commit}
