"""The test cluster as the soak uses it: with a plain shared folder beside the lagging one."""

import compileall
import contextlib
import os
import shutil
import subprocess
import threading
from datetime import datetime
from typing import NamedTuple

from clusterbench.node.format.hostlist import expand
from tests.busybox import build_context
from tests.lab import UID, Lab, wait_until
from tests.soak.node_seconds import Allocation

LAG = 2  # seconds for which the nodes cache the lagging folder
DESK = "node1"  # takes no jobs and no faults, so that commands can run on a host that sees files late
PROMPT = "SchedulerParameters=sched_interval=1,batch_sched_delay=0"  # so that rounds follow each other quickly


class Job(NamedTuple):
    id: str  # as in 12_1. To Slurm, the plain number of an array's last job means the whole array
    number: str  # as in SLURM_JOB_ID
    state: str
    node_list: str
    reason: str
    folder: str

    @property
    def nodes(self):
        return expand(self.node_list)


class Cluster(Lab):
    def __init__(self, nodes, nfs=None):
        """`nfs` is a version. With one, the shared folder is real NFS, which needs scripts/guest."""
        sharing = {"nfs": f"vers={nfs}"} if nfs else {"stale_fs": LAG}
        super().__init__(1, nodes=nodes + 1, docker=0, gpus=0, requeue_delay=8, **sharing)
        self.nfs, self._job_log = nfs, self.directory / "log/ended-jobs"
        self.environment["LAB_SLURM_CONF"] = f"{PROMPT}\nJobCompType=jobcomp/filetxt\nJobCompLoc={self._job_log}"
        self.nodes = [f"node{number + 2}" for number in range(nodes)]
        self.crashed_at = 0.0  # when the controller last did
        self.plain = self.directory / "plain"  # every host sees it directly
        self._in_use = {part: threading.Lock() for part in ["controller", "server", "image", *self.nodes]}

    def __enter__(self):
        super().__enter__()
        self.plain.mkdir()
        os.chown(self.plain, UID, UID)
        # The lab's user could not save the compiled code, and so would compile it for each command.
        shutil.move(self.shared / "source", self.plain)
        compileall.compile_dir(self.plain / "source/clusterbench", quiet=1)
        return self

    def image(self):
        """An archive of busybox, which the login host's Podman builds when it is first needed."""
        archive = self.plain / "busybox.tar"
        with self._in_use["image"]:
            if not archive.exists():
                self.run("podman", "build", "--tag=soak", build_context(self.plain / "image"))
                self.run("podman", "save", f"--output={archive}", "soak")
        return archive

    def crash_controller(self):
        script = "pid=$(cat /run/slurmctld.pid); kill -KILL $pid; while [ -e /proc/$pid/exe ]; do sleep 0.1; done"
        self.run("sh", "-c", script, root=True, cwd=self.directory)

    def slurm(self, *argv):
        """As the administrator. Returns the output, or None if Slurm refused or did not answer."""
        variables = {**os.environ, "SLURM_CONF": str(self.directory / "conf/slurm.conf")}
        done = subprocess.run(argv, env=variables, capture_output=True, text=True)
        return None if done.returncode else done.stdout

    def insist(self, *argv):
        """The same, until a controller that is restarting has answered. Returns the output's lines."""
        (output,) = wait_until(lambda: (output := self.slurm(*argv)) is not None and [output])
        return output.splitlines()

    def jobs(self):
        listing = self.insist("squeue", "--noheader", "--array", "--format=%i|%A|%T|%N|%r|%Z")
        return [Job(*line.split("|")) for line in listing]

    def _ended_jobs(self, folder):
        lines = self._job_log.read_text().splitlines()
        jobs = (dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines)
        return [job for job in jobs if job["WorkDir"] == str(folder)]

    def ended_names(self, folder):
        return {job["Name"] for job in self._ended_jobs(folder)}

    def allocations(self, folder):
        """Of the jobs that have ended, or been requeued. A controller that has crashed may log one twice."""
        found = {}
        for job in self._ended_jobs(folder):
            if job["NodeList"].startswith("node") and job["StartTime"][0].isdigit():
                # Slurm cuts off the fraction of a second.
                start, end = (datetime.fromisoformat(job[key]).timestamp() + 0.5 for key in ("StartTime", "EndTime"))
                found[job["JobId"], start] = Allocation(expand(job["NodeList"]), start, max(start, end))
        return list(found.values())

    def nodes_in(self, states):
        return self.insist("sinfo", "--noheader", "--Node", f"--states={states}", "--format=%N")

    @contextlib.contextmanager
    def borrowed(self, *parts):
        """Gives False if another fault has one of these: nodes, the controller or the server."""
        ours = [part for part in parts if self._in_use[part].acquire(blocking=False)]
        try:
            yield len(ours) == len(parts)
        finally:
            for part in ours:
                self._in_use[part].release()
