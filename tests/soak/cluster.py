"""The test cluster as the soak uses it: with a plain shared folder beside the lagging one."""

import compileall
import contextlib
import os
import shutil
import subprocess
import threading
from typing import NamedTuple

from tests.lab import UID, Lab, wait_until

LAG = 2  # seconds for which the nodes cache the lagging folder
DESK = "node1"  # takes no jobs and no faults, so that commands can run on a host that sees files late
PROMPT = "SchedulerParameters=sched_interval=1,batch_sched_delay=0"  # so that rounds follow each other quickly


class Job(NamedTuple):
    id: str  # as in 12_1. To Slurm, the plain number of an array's last job means the whole array
    number: str  # as in SLURM_JOB_ID
    state: str
    node: str
    reason: str
    folder: str


class Cluster(Lab):
    def __init__(self, nodes):
        super().__init__(1, nodes=nodes + 1, stale_fs=LAG, docker=0, gpus=0, requeue_delay=8, slurm_conf=PROMPT)
        self.nodes = [f"node{number + 2}" for number in range(nodes)]
        self.plain = self.directory / "plain"  # every host sees it directly
        self._in_use = {part: threading.Lock() for part in ["controller", *self.nodes]}

    def __enter__(self):
        super().__enter__()
        self.plain.mkdir()
        os.chown(self.plain, UID, UID)
        # The lab's user could not save the compiled code, and so would compile it for each command.
        shutil.move(self.shared / "source", self.plain)
        compileall.compile_dir(self.plain / "source/clusterbench", quiet=1)
        return self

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

    def drained_nodes(self):
        return self.insist("sinfo", "--noheader", "--Node", "--states=drain", "--format=%N")

    @contextlib.contextmanager
    def borrowed(self, part):
        """Gives False if another fault has that node or the controller."""
        is_ours = self._in_use[part].acquire(blocking=False)
        try:
            yield is_ours
        finally:
            if is_ours:
                self._in_use[part].release()
