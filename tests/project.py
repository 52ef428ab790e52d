"""A user's folder with a config and a run in it, on this machine or on the test cluster."""

import csv
import json
import os
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

from tests.lab import ROOT, UID, wait_until
from tests.warm import WarmCommand

COMMAND = (sys.executable, "-m", "clusterbench")
COMPLETE = "0 or 3"  # with `each_node`, noise alone can make a node look slow
UNJUDGED = "--set=metrics.one.formula=1"  # then `seconds` does not gate, so that noise causes no retests
TOO_FEW_PAIRS = 1  # the exit status of a comparison that can have no verdict


class Project:
    def __init__(self, folder, lab=None, run="run"):
        self.folder, self.lab, self.run = folder, lab, folder / run

    def write(self, name, text, executable=False):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n").replace("@HERE@", str(self.folder)))
        path.chmod(0o755 if executable else 0o644)
        if self.lab:
            os.chown(path, UID, UID)
        return path

    def start(self, *arguments, env=None, may_be_warm=False, **options):
        """A command that gets variables of its own, or that the test signals, starts as a user's does."""
        if self.lab:
            return self.lab.start(*COMMAND, *arguments, cwd=self.folder, env=env, **options)
        words, cwd = [*map(str, arguments)], options.get("cwd", self.folder)
        variables = {**os.environ, "PYTHONPATH": str(ROOT), **(env or {})}
        if may_be_warm and not env:
            return WarmCommand(words, cwd, variables)
        return subprocess.Popen(
            [*COMMAND, *words],
            cwd=cwd,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process, status=0):
        output = process.communicate()[0]
        expected = {None: [process.returncode], COMPLETE: [0, 3]}.get(status, [status])
        job_logs = "".join(path.read_text() for path in self.run.glob("Logs/*.out"))
        assert process.returncode in expected, f"exit status {process.returncode}\n{output}\n{job_logs}"
        assert "Traceback" not in output + job_logs, output + job_logs
        return output

    def clusterbench(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, may_be_warm=True, **options), status)

    def start_deploy(self, config, *flags, **options):
        """`config` is a file's name, its text, or None for the same as before."""
        name = config if config and Path(str(config)[-200:]).suffix == ".yaml" else "bench.yaml"
        if config and name != config:
            self.write(name, config)
        backend = [] if self.lab else ["--cluster-backend", "local"]
        return self.start("deploy", name, self.run, *backend, *flags, **options)

    def deploy(self, config=None, *flags, status=0, **options):
        return self.finish(self.start_deploy(config, *flags, may_be_warm=True, **options), status)

    def status(self):
        return json.loads(self.clusterbench("status", self.run, "--json"))

    def table(self, name="results"):
        with (self.run / f"Results/Final/{name}.csv").open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def column(self, name, table="results"):
        return [row[name] for row in self.table(table)]

    def statuses_before_retests(self):
        return Counter(row["status"] for row in self.table() if row["measured_for"] != "retest")

    def statuses(self):
        return Counter(self.column("status"))

    def records(self, status=None):
        lines = [
            line for path in sorted(self.run.glob("Results/*/*.jsonl")) for line in path.read_text().split("\n")[:-1]
        ]
        return [record for record in map(json.loads, lines) if status in (None, record["status"])]

    def await_records(self, status, count=1):
        return wait_until(lambda: len(records := self.records(status)) >= count and records)

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def printed(self, marker="seen: "):
        """What the measurements printed after the marker."""
        lines = [line for path in sorted(self.run.glob("Results/*/*.log")) for line in path.read_text().splitlines()]
        return [line.removeprefix(marker) for line in lines if line.startswith(marker)]


def processes(*words):
    """The ids of the processes, in the test cluster too, that have all these arguments."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if set(words) <= set(path.read_text(errors="replace").split("\0")):
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


def slots_of(project):
    """The ids of the processes that run the project's slots."""
    found = []
    for pid in processes("-I", "-S", "-B"):
        try:
            if os.readlink(f"/proc/{pid}/cwd") == str(project.run):
                found.append(pid)
        except OSError:
            continue
    return found
