"""One run under the soak: its folder, the commands that were started on it, and what is left of it."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from tests.lab import UID
from tests.project import Project, processes
from tests.soak.benchmarks import KINDS, config_for, is_pinned, is_steered
from tests.soak.cluster import DESK, LAG

WORKERS = 2
LONGEST_FAULT = 35  # seconds
KILLED = (-9, 137)
NO_ANSWER = re.compile("the request was not checked against its nodes|cannot tell whether")
NO_NODE_LIST = re.compile("need its list of nodes")
REFUSAL = re.compile("jobs of the earlier deploy are still queued or running|cannot tell whether")
HELD = re.compile("BadConstraints|launch.failed")
LAST_WORDS = re.compile("^(Results|To merge): ", re.MULTILINE)


class Run(Project):
    def __init__(self, cluster, nodes, number, random, kinds=tuple(KINDS)):
        """The kinds take turns, on the plain folder and the lagging one. The rest is drawn."""
        turn, place = divmod(number, len(kinds))
        kind, is_late = kinds[place], bool(cluster.nfs) or (turn + place) % 2 == 1
        self.kind = f"{kind}, late files" if is_late else kind
        self.name, self.nodes = f"run{number}", nodes
        self.own = cluster.plain / self.name  # never on NFS: all nodes append to the ledger, and it must not be late
        super().__init__(cluster.shared / self.name if is_late else self.own, cluster)
        for folder in {self.own, self.folder}:
            folder.mkdir()
            os.chown(folder, UID, UID)
        self.ledger = self.own / "ledger"
        others = [node for node in [DESK, *cluster.nodes] if node not in nodes]
        self.config = config_for(kind, self.ledger, pause=random.choice([0.4, 0.7, 1])) | {
            "workers": WORKERS,
            "slots": random.choice([1, 2, 2]),
            "fs_delay": 3 * LAG,
            "slurm": {"exclude": ",".join(others), "options": ["--requeue"] if random.random() < 0.7 else []},
        }
        if random.random() < 0.5:
            self.config["task_size"] = 4
        self._adapt(self.config)
        self.write("bench.yaml", json.dumps(self.config))
        self.is_steered = is_steered(self.config)
        self.hosts = ["login", DESK] if is_late else ["login"]
        self.hits = []  # each fault's name and time
        self.suspensions, self.setbacks, self.violations = [], [], []
        self._has_missed_slurm, self._repaired = False, 0

    def _adapt(self, config):
        if "runtime" in config:
            config.update(image={"archive": str(self.lab.image())}, mounts=[f"{self.own}:{self.own}"])
        if "mpi" in config:
            del config["slots"]
        if is_pinned(config):
            del config["workers"], config["slurm"]["exclude"]
            config.pop("task_size", None)
            config["slurm"]["nodelist"] = ",".join(self.nodes)
        if self.lab.nfs:
            del config["fs_delay"]  # the default is meant for NFS

    def note(self, text):
        """The diary is for whoever looks into a violation."""
        with (self.own / "diary").open("a") as diary:
            print(f"{time.time():.2f} {text}", file=diary)

    def start(self, *arguments, **options):
        env = {"PYTHONPATH": self.lab.plain / "source", "SOAKED_RUN": self.own, "XDG_STATE_HOME": self.own / "state"}
        return super().start(*arguments, env=env, **options)

    def command(self, host, name, *flags):
        """Run a command of clusterbench to its end, and return its output."""
        arguments = [name, *(["bench.yaml"] if name == "deploy" else []), self.run, *flags]
        self.note(f"{host}: {name} {' '.join(map(str, flags))}")
        process = self.start(*arguments, host=host)
        output, status = process.communicate()[0], process.returncode
        self.note(f"{host}: {name} ended with {status}:\n{output}")
        # Exit status 1 is also that of a run with a failed measurement, so an error is told by the missing last words.
        is_sound = status == 0 or status in KILLED or (status in (1, 3) and LAST_WORDS.search(output))
        self._has_missed_slurm |= name == "deploy" and bool(NO_ANSWER.search(output))
        if not is_sound and self._has_missed_slurm and name == "deploy" and REFUSAL.search(output):
            self.setbacks.append("a repeated deploy was refused, as it or the first had found the controller down")
        elif not is_sound and NO_NODE_LIST.search(output):
            self.setbacks.append("a deploy to named nodes was refused while the controller was down, and was repeated")
            return self.command(host, name, *flags)
        elif not is_sound or "Traceback" in output:
            self.violations.append(f"`{name}` on {host} ended with {status}: {output[-600:]}")
        return output

    def jobs(self):
        return [job for job in self.lab.jobs() if job.folder == str(self.run)]

    def processes(self, *words):
        """Those of its commands and jobs that have all these arguments. Each inherits SOAKED_RUN."""
        return [pid for pid in processes(*words) if f"SOAKED_RUN={self.own}" in _environment(pid)]

    def attached(self):
        """The commands that follow the run, and steer it if it is steered."""
        return [pid for name in ("run", "deploy") for pid in self.processes("clusterbench", name)]

    def processes_of(self, job, *words):
        return [pid for pid in self.processes(*words) if f"SLURM_JOB_ID={job.number}" in _environment(pid)]

    def slots(self, job):
        return self.processes_of(job, "-I", "-S")

    def stands_still(self, job):
        return bool(slots := self.slots(job)) and all(map(_is_stopped, slots))

    def is_held_up(self, jobs):
        """Only a command can take a job out of the next round's way that Slurm holds, or wrongly calls running."""
        ahead = [job for job in jobs if job.reason != "Dependency"]
        is_idle = self.idle_time() > LONGEST_FAULT
        stuck = [job for job in ahead if HELD.match(job.reason) or (is_idle and self._is_ghost(job))]
        return bool(stuck) and not self.attached()

    def _is_ghost(self, job):
        return job.state == "RUNNING" and not self.processes_of(job)

    def is_finished(self):
        return '"state": "finished"' in self.command("login", "status", "--json")

    def has_lost_its_jobs(self):
        """A crash may lose all that was queued lately. Without an attached command, nothing of ours can notice that."""
        rounds = [int(note.name.partition(".")[0]) for note in self.run.glob("Rounds/*/*.queued.json")]
        has_crashed = self.lab.crashed_at > (self.folder / "bench.yaml").stat().st_mtime
        is_forgotten = not any(name.endswith(f"-{max(rounds, default=0)}") for name in self.lab.ended_names(self.run))
        return has_crashed and is_forgotten and not self.is_finished()

    def may_leave_untested(self):
        """As documented: `each_node` queues no next round, and `each_pair` drops the nodes that are down or drained."""
        has_lost_nodes = any(name in ("power lost", "nodes drained") for name, _ in self.hits)
        return "each_node" in self.config or ("each_pair" in self.config and has_lost_nodes)

    def repair(self, jobs):
        """The administrator ends what they began: a controller that has crashed may have forgotten half of a fault."""
        if min(self.idle_time(), time.time() - self._repaired) < LONGEST_FAULT / 2:
            return
        self._repaired = time.time()
        for job in jobs:
            with self.lab.borrowed(*job.nodes) as is_ours:
                if is_ours and (job.state == "SUSPENDED" or any(map(_is_stopped, self.processes_of(job)))):
                    self.setbacks.append("Slurm forgot a suspension or its end, and the job was resumed again")
                    self.lab.slurm("scontrol", "suspend", job.id)
                    self.lab.slurm("scontrol", "resume", job.id)
        self.resume_nodes()

    def resume_nodes(self):
        for state, remedy in {"drain": "UNDRAIN", "down": "RESUME"}.items():  # RESUME marks a node as not responding
            for node in set(self.nodes).intersection(self.lab.nodes_in(state)):
                with self.lab.borrowed(node) as is_ours:
                    if is_ours:
                        self.lab.slurm("scontrol", "update", f"NodeName={node}", f"State={remedy}")

    def leftovers(self):
        pids = sorted(set(self.processes()) - set(self.podman_pauses()))
        return [f"job {job.id} ({job.state})" for job in self.jobs()] + [f"process {pid}" for pid in pids]

    def podman_pauses(self):
        """Rootless Podman keeps one idle process on a node for good, to hold its user's namespaces."""
        return [pid for pid in self.processes() if "_PODMAN_PAUSE=1" in _environment(pid)]

    def idle_time(self):
        """The seconds since the last fault, or the last line of the ledger."""
        return time.time() - max([self._last_work(), *(when for _, when in self.hits)])

    def idle_hits(self):
        """The faults since the last line of the ledger."""
        return [(name, when) for name, when in self.hits if when > self._last_work()]

    def _last_work(self):
        return (self.ledger if self.ledger.exists() else self.folder / "bench.yaml").stat().st_mtime

    def abandon(self):
        pids = ",".join(map(str, self.processes()))
        listing = subprocess.run(["ps", "-o", "pid,stat,etimes,args", "-p", pids], capture_output=True, text=True)
        self.note(f"abandoned with {self.jobs()}\n{listing.stdout}")
        self.violations += [f"left behind: {leftover}" for leftover in self.leftovers()]
        kill(self.processes())
        for job in self.jobs():
            self.lab.slurm("scancel", job.id)

    def crashes(self):
        """Of workers and of commands in the background, whose output nobody sees."""
        return [f"{log.name} holds a crash" for log in self.run.glob("Logs/*") if _is_crash(log.read_text())]


def kill(pids):
    """True if any was still there."""
    killed = []
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
            killed.append(pid)
    return bool(killed)


def _is_stopped(pid):
    with contextlib.suppress(OSError):
        return "T (stopped)" in Path(f"/proc/{pid}/status").read_text()
    return False


def _is_crash(log):
    return "Traceback" in log or "steering has stopped" in log


def _environment(pid):
    with contextlib.suppress(OSError):
        if (path := Path(f"/proc/{pid}/environ")).stat().st_uid == UID:
            return path.read_text(errors="replace").split("\0")
    return []
