"""What is done to a run while one of its jobs is at work.

Each fault is a generator. It yields once it has really hit, which is when it is counted, and then does what follows,
such as switching the node on again. One that finds nothing to hit ends without a yield.
"""

import contextlib
import subprocess
import time
from functools import partial

from tests.soak.checks import OF_ANY_REPORT, Evidence, Suspension, violations
from tests.soak.run import kill

MOST_ATTACHED = 3  # commands; each costs CPU time for as long as the run lasts


def kill_worker(run, job, random):
    """One of its slots, or all."""
    slots = run.slots(job)
    if kill(random.sample(slots, random.randint(1, len(slots))) if slots else []):
        yield


def cut_power(run, job, random):
    """In the longest outage, Slurm notices the silence. Else it is told, since it would overlook so quick a reboot."""
    node = random.choice(job.nodes) if len(job.nodes) > 1 else job.node_list
    with run.lab.borrowed(node) as is_ours:
        if is_ours and job in run.jobs():
            run.lab.control("stop-node", node)
            run.note(f"{node} is off")
            yield
            time.sleep(random.choice([0, 1, 2, 4, 30]))
            run.lab.insist("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=soak")
            with contextlib.suppress(subprocess.CalledProcessError):  # it joins late if it is drained meanwhile
                run.lab.control("start-node", node)


def requeue(run, job, random):
    if run.lab.slurm("scontrol", "requeue", job.id) is not None:
        yield


def suspend(run, job, random):
    """Never during a power loss: Slurm may then stop the requeued job for good once it runs again."""
    with run.lab.borrowed(*job.nodes) as is_ours:
        if not is_ours or job not in run.jobs() or run.lab.slurm("scontrol", "suspend", job.id) is None:
            return
        yield
        time.sleep(2.5)  # Slurm first sends a SIGTSTP, which may be ignored
        was_still = run.stands_still(job)
        time.sleep(random.uniform(1, 2))
        when = time.time()
        if was_still and run.stands_still(job):  # it may have been requeued meanwhile
            run.suspensions.append(Suspension(job.number, when, tuple(job.nodes)))
        while any(own.id == job.id and own.state == "SUSPENDED" for own in run.jobs()):
            run.lab.slurm("scontrol", "resume", job.id)


def drain(run, job, random):
    """The job's nodes, or now and then all of the run's, so that no next round can start."""
    nodes = ",".join(run.nodes if random.random() < 0.2 else job.nodes)
    if run.lab.slurm("scontrol", "update", f"NodeName={nodes}", "State=DRAIN", "Reason=soak") is not None:
        yield
        time.sleep(random.uniform(1, 5))
        while drained := set(nodes.split(",")).intersection(run.lab.nodes_in("drain")):
            run.lab.slurm("scontrol", "update", f"NodeName={','.join(drained)}", "State=UNDRAIN")


def restart_controller(run, job, random, crashes=False):
    """In a crash, it forgets what it had not yet saved."""
    with run.lab.borrowed("controller") as is_ours:
        if is_ours:
            if crashes:
                run.lab.crash_controller()
                run.lab.crashed_at = time.time()
            else:
                run.lab.control("stop-controller")
            yield
            time.sleep(random.choice([0, 1, 2, 12]))  # Slurm's programs wait for 10 s
            run.lab.control("start-controller")


def stall_server(run, job, random):
    with run.lab.borrowed("server") as is_ours:
        if is_ours:
            run.lab.control("cut-server")
            yield
            time.sleep(random.choice([2, 5, 15]))  # the last outlasts the clients' leases
            run.lab.control("connect-server")


def restart_server(run, job, random):
    with run.lab.borrowed("server") as is_ours:
        if is_ours:
            run.lab.control("restart-nfsd")
            yield


def kill_steering(run, job, random):
    """Every command that steers the run. A little later, its user starts another."""
    if run.is_steered and kill(run.attached()):
        yield
        time.sleep(random.uniform(0, 4))
        run.command(random.choice(run.hosts), "run", *random.choice([[], ["--detach"]]))


def kill_waiting_command(run, job, random):
    """A fixed run must go on by itself."""
    if not run.is_steered and kill(run.attached()):
        yield


def attach_command(name, run, job, random):
    if len(run.attached()) < MOST_ATTACHED:
        yield
        run.command(random.choice(run.hosts), name)


def look(name, run, job, random):
    yield
    run.command(random.choice(run.hosts), name)


def merge(run, job, random):
    """Even a partial report must hold only what was measured."""
    yield
    report = run.own / f"report-{random.getrandbits(32):08x}"
    run.command(random.choice(run.hosts), "results", "--output", report)
    evidence = Evidence.read(run.config, run.ledger, report)
    run.violations += [f"{report.name}: {text}" for text in violations(evidence, OF_ANY_REPORT)]


FAULTS = {  # each with its weight
    "worker killed": (kill_worker, 18),
    "power lost": (cut_power, 10),
    "job requeued": (requeue, 12),
    "job suspended": (suspend, 12),
    "nodes drained": (drain, 8),
    "controller restarted": (restart_controller, 1),
    "controller crashed": (partial(restart_controller, crashes=True), 2),
    "steering killed": (kill_steering, 14),
    "waiting command killed": (kill_waiting_command, 6),
    "another run": (partial(attach_command, "run"), 6),
    "another deploy": (partial(attach_command, "deploy"), 6),
    "status": (partial(look, "status"), 4),
    "logs": (partial(look, "logs"), 4),
    "results": (merge, 4),
}
NFS_FAULTS = {"NFS server stalled": (stall_server, 25), "NFS server restarted": (restart_server, 25)}
