"""Runs side by side on one cluster, each hit by faults for as long as it has work, and then checked."""

import itertools
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random

from tests.soak.benchmarks import KINDS
from tests.soak.checks import Evidence, excuse, violations
from tests.soak.cluster import Cluster
from tests.soak.faults import FAULTS, NFS_FAULTS
from tests.soak.node_seconds import WASTED, node_seconds
from tests.soak.run import WORKERS, Run

MOST_FAULTS = 30  # for one run, which might otherwise never end
MOST_IDLE = 3  # faults in a row without a measurement, so that they are not spent on a job that only waits
PATIENCE = 300  # seconds without a fault or a measurement, after which a run's jobs and processes are left behind


class Soak:
    def __init__(
        self,
        seed,
        faults,
        lanes,
        keep,
        pause=1.5,
        seconds=float("inf"),
        *,
        kinds=tuple(KINDS),
        nfs=None,
        patience=PATIENCE,
    ):
        """`lanes` runs go side by side, each with a mean `pause` between faults. Unsound ones are copied to `keep`."""
        self._seed, self._wanted, self._lanes, self._keep = seed, faults, lanes, keep
        self._deadline, self._numbers, self._lock = time.monotonic() + seconds, itertools.count(), threading.Lock()
        self._pause, self._begun = pause, []
        self._kinds, self._nfs, self._patience = kinds, nfs, patience
        self.faults, self.runs, self.measurements, self.executions = Counter(), Counter(), Counter(), Counter()
        self.setbacks, self.node_seconds = Counter(), Counter()
        self.violations = []

    def go(self):
        with Cluster((WORKERS + 1) * self._lanes, self._nfs) as cluster, ThreadPoolExecutor(self._lanes) as lanes:
            shares = [cluster.nodes[lane :: self._lanes] for lane in range(self._lanes)]
            try:
                list(lanes.map(partial(self._lane, cluster), shares))
            finally:
                self._wanted = 0  # after Ctrl-C, the lanes begin no further run

    @property
    def _wants_more(self):
        return sum(len(run.hits) for run in self._begun) < self._wanted and time.monotonic() < self._deadline

    def _lane(self, cluster, nodes):
        """One run after another, on nodes of their own, so that each fault is that of one run."""
        while self._wants_more:
            number, began = next(self._numbers), time.monotonic()
            random = Random(f"{self._seed} {number}")
            self._begun.append(run := Run(cluster, nodes, number, random, self._kinds))
            self._disturb(run, random)
            is_excused = run.may_leave_untested()
            run.hits = [hit for hit in run.hits if hit not in run.idle_hits()]  # they came after the run's work
            if is_excused and not run.violations and not run.is_finished():
                run.setbacks.append("`each_node` or `each_pair` needed a later `run`, for what a fault left untested")
                self._disturb(run, random, is_calm=True)
            elif run.has_lost_its_jobs():
                run.setbacks.append("an unattended run needed `run`, as a crashed controller had forgotten its jobs")
                self._disturb(run, random, is_calm=True)
            held = self._check(run)
            news = f"{run.name}, {run.kind}: {len(run.hits)} faults in {time.monotonic() - began:.0f} s"
            news += f", {held[WASTED]:.0f} of {held.total():.0f} node-seconds for nothing"
            print("\n    ".join([f"{news}; {self.faults.total()} in all", *run.violations[:5]]), flush=True)

    def _disturb(self, run, random, is_calm=False):
        """From the deploy until nothing is left of the run. Each fault has a thread, so that they overlap.

        A calm one follows `run` instead, with no faults.
        """
        pauses = Random(random.random())  # apart, so that a run's n-th fault is the same whatever the timing
        run.resume_nodes()
        with ThreadPoolExecutor(4 * MOST_FAULTS) as threads:
            words = ["run"] if is_calm else ["deploy", *random.choice([[], ["--detach"]])]
            under_way = [threads.submit(run.command, random.choice(run.hosts), *words)]
            while not all(each.done() for each in under_way) or run.leftovers():
                time.sleep(pauses.expovariate(1 / self._pause))
                if run.idle_time() > self._patience:
                    run.abandon()
                    break
                jobs = run.jobs()
                run.repair(jobs)
                for job in jobs:
                    if job.reason == "JobHeldAdmin":  # as Slurm leaves a job that was requeued while it was suspended
                        run.lab.slurm("scontrol", "release", job.id)
                running = [job for job in jobs if job.state == "RUNNING" and not is_calm]
                if running and self._wants_more and len(run.hits) < MOST_FAULTS and len(run.idle_hits()) < MOST_IDLE:
                    under_way.append(threads.submit(_inject, run, pauses.choice(running), Random(random.random())))
                elif all(each.done() for each in under_way) and run.is_held_up(jobs):
                    run.setbacks.append(
                        "an unattended run needed `run`, as Slurm held one of its jobs or had missed its end"
                    )
                    under_way.append(threads.submit(run.command, "login", "run"))
            for each in under_way:
                each.result()

    def _check(self, run):
        run.command("login", "results")
        evidence = Evidence.read(run.config, run.ledger, run.run / "Results/Final")
        evidence.suspensions = run.suspensions
        run.violations += violations(evidence) + run.crashes()
        if not run.is_finished():
            run.violations.append("lost: `status` does not call the run finished")
        run.setbacks += ["Podman's pause process outlived its job"] * len(run.podman_pauses())
        pause = float(run.config["env"]["PAUSE"])
        held = node_seconds(run.lab.allocations(run.run), evidence.executions.values(), pause)
        with self._lock:
            self.node_seconds.update(held)
            self.faults.update(name for name, _ in run.hits)
            self.runs[run.kind] += 1
            self.measurements.update(excuse(evidence, row) or row["status"] for row in evidence.results)
            self.executions.update(execution.outcome for execution in evidence.executions.values())
            self.setbacks.update(run.setbacks)
            self.violations += run.violations
        if run.violations:
            run.note("\n".join(["violations:", *run.violations]))
            for folder, name in (run.own, ""), (run.folder, ""), (run.lab.directory / "log", "cluster"):
                shutil.copytree(folder, self._keep / run.name / name, dirs_exist_ok=True)
        return held


def _inject(run, job, random):
    faults = FAULTS | NFS_FAULTS if run.lab.nfs else FAULTS
    (name,) = random.choices(list(faults), [weight for _, weight in faults.values()])
    fault, _ = faults[name]
    for _ in fault(run, job, random):
        run.hits.append((name, time.time()))
        run.note(f"{name}: job {job.id} on {job.node_list}")
