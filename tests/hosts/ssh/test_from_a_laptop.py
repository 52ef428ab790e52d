"""The command line, from outside the cluster."""

import csv
import json
import os
import signal
import subprocess
import sys

import pytest

from tests.lab import ROOT, wait_until

pytestmark = pytest.mark.cluster

CONFIG = """
command: |
  touch {folder}/started; until [ -e {folder}/go ]; do sleep 0.1; done; echo "score: {{{{ n }}}}0"
params: {{n: [1, 2]}}
metrics: {{score: 'score: (\\d+)'}}
workers: 1
"""


class Laptop:
    """Its measurements wait for `go`."""

    def __init__(self, site, client, folder):
        self.site, self.folder, self.there, self.relay = site, folder, site.lab.folder(), site.relay()
        self.run, self.python = f"login:{self.there}/run", sys.executable
        self._options = ["--ssh-config", site.config(**self.relay.options), "--ssh", client]
        (folder / "config.yaml").write_text(CONFIG.format(folder=self.there))

    def start(self, *arguments):
        argv = [self.python, "-m", "clusterbench", *arguments, *self._options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(argv, cwd=self.folder, text=True, start_new_session=True, **pipes)
        self.site.stack.callback(process.kill)
        return process

    def clusterbench(self, *arguments):
        process = self.start(*arguments)
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        return output

    def deploy_until_started(self, *arguments):
        process = self.start("deploy", "config.yaml", self.run, *arguments)
        wait_until(lambda: (self.there / "started").exists() or process.poll())
        assert not process.returncode, process.communicate()
        return process


@pytest.fixture
def laptop(site, client, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    yield Laptop(site, client, tmp_path)
    site.lab.drain_queue()


def scores(folder):
    with (folder / "results.csv").open() as file:
        return sorted((row["n"], row["status"], row["node"][:4], float(row["score"])) for row in csv.DictReader(file))


def test_a_run_is_followed_through_a_drop_and_its_report_comes_home(laptop):
    deploy = laptop.deploy_until_started("--output", "report")
    laptop.relay.cut()
    wait_until(lambda: laptop.relay.connections == 2)
    (laptop.there / "go").touch()
    output, errors = deploy.communicate()
    assert deploy.returncode == 0, errors
    assert "Connected to login again" in output + errors
    assert scores(laptop.folder / "report") == [("1", "ok", "node", 10), ("2", "ok", "node", 20)]
    assert (laptop.folder / "report/report.html").stat().st_size

    status = json.loads(laptop.clusterbench("status", laptop.run, "--json"))
    assert (status["total"], status["ok"]) == (2, 2)
    assert "score: 20" in laptop.clusterbench("logs", laptop.run, "--all")
    laptop.clusterbench("results", laptop.run)
    assert (
        scores(laptop.folder / "run") == scores(laptop.there / "run/Results/Final") == scores(laptop.folder / "report")
    )


@pytest.mark.parametrize("client", ["paramiko"])
def test_a_detached_run_can_be_cancelled(laptop, lab):
    assert laptop.deploy_until_started("--detach").wait() == 0
    assert lab.queue()
    laptop.clusterbench("cancel", laptop.run)
    assert not lab.queue()


@pytest.mark.parametrize("client", ["openssh"])
def test_ctrl_c_cancels_without_a_second_login(laptop, lab):
    deploy = laptop.deploy_until_started("--cancel-on-interrupt")
    os.killpg(deploy.pid, signal.SIGINT)
    errors = deploy.communicate()[1]
    assert deploy.returncode == 130, errors
    wait_until(lambda: not lab.queue(), 20)
    assert laptop.relay.connections == 1


@pytest.mark.parametrize("client", ["paramiko"])
def test_an_interpreter_that_the_cluster_cannot_reach_is_warned_of(laptop):
    def plan():
        process = laptop.start("deploy", "config.yaml", laptop.run, "--dry-run")
        output = "".join(process.communicate())
        assert process.returncode == 0, output
        return output

    (laptop.folder / "config.yaml").write_text("command: $CLUSTERBENCH_PYTHON --version")
    assert "the nodes' python3" not in plan()
    (laptop.folder / "venv").symlink_to(sys.prefix)  # in a folder that the cluster's user may not enter
    laptop.python = laptop.folder / "venv/bin/python"
    assert f"login has no {laptop.python}, so $CLUSTERBENCH_PYTHON is the nodes' python3" in plan()


def test_a_program_or_a_watched_file_that_changes_on_the_cluster_is_measured_anew(laptop):
    def deploy(repeats):
        output = laptop.clusterbench("deploy", "config.yaml", laptop.run, "--set", f"repeats={repeats}")
        with (laptop.folder / "run/results.csv").open(encoding="utf-8-sig") as table:
            return output, [row["score"] for row in csv.DictReader(table)]

    solver, data = laptop.there / "solver", laptop.there / "data"
    solver.write_text(f"echo score: 1$(cat {data})")
    data.write_text("1")
    (laptop.folder / "config.yaml").write_text(
        f"command: sh {solver}\nwatch: {data}\nmetrics: {{score: 'score: (.+)'}}"
    )
    deploy(1)
    assert "Reused: 1 of 2" in deploy(2)[0]
    solver.write_text(f"echo score: 2$(cat {data})")
    assert deploy(3)[1] == ["21.0"] * 3
    data.write_text("2")
    assert deploy(2)[1] == ["22.0"] * 2
