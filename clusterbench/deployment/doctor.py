"""Checking a cluster with one short job, before hours are spent on it."""

import re
import secrets
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from clusterbench.config.load import Config
from clusterbench.deployment.node_code import node_code
from clusterbench.deployment.preflight import choose_backend
from clusterbench.hosts import operations
from clusterbench.node.containers.registry import RUNTIMES, capable
from clusterbench.progress import Progress
from clusterbench.rundir.directory import RunDirectory
from clusterbench.schedulers.scheduler import Finding, Scheduler
from clusterbench.schedulers.scripts import render

Answers = dict[str, tuple[bool, str]]  # the job's, by subject: whether it works, and what it said


def doctor(
    config: Config, directory: RunDirectory, backend: str | None, wait: int, progress: Progress
) -> Iterator[Finding]:
    """`wait` is how many seconds the job may queue."""
    backend = backend or choose_backend(config, directory)
    scheduler = directory.scheduler(backend)
    findings, launcher = scheduler.checkup(config, wait)
    yield from findings
    if launcher is None:
        return
    if scheduler.has_queue:
        progress.say(f"Waiting up to {wait} s for a job...")
    is_new, (code, files) = not directory.names(), node_code()
    trial = replace(directory, root=directory.path(f".doctor-{secrets.token_hex(4)}"))
    script = render(
        "checkup",
        config.resolved,
        folder=trial.root,
        code=code,
        interpreter=sys.executable,
        scheduler=scheduler,
        backend=backend,
        mpi_plugin=_mpi_plugin(config) or "",
    )
    try:
        trial.write(files)
        _, output, error = directory.host.call(operations.run, [*launcher, "bash", "-c", script], wait + 180)
    finally:
        directory.host.call(operations.remove, [trial.root])
        if is_new and not directory.names():
            directory.host.call(operations.run, ["rmdir", directory.root])
    answers = {
        name: (state == "ok", text)
        for name, state, text in re.findall(r"^finding\|(\w+)\|(\w+)\|(.*)", output, re.MULTILINE)
    }
    complaint = " / ".join(error.strip().splitlines()[-2:])
    if "node" not in answers:
        yield Finding(
            "Job", "problem", f"did not run ({complaint}); correct the `slurm` keys, or allow a longer --wait"
        )
        return
    resources = f", with {answers['resources'][1]}" if "resources" in answers else ""
    yield Finding("Job", "ok", f"ran on {answers['node'][1]}{resources}")
    yield from _basics(answers, str(directory), complaint, scheduler)
    if "gpus" in answers:
        yield from _runtimes(answers, config)
        yield _gpus(answers, config)
    if "mpi" in answers:
        works, text = answers["mpi"]
        remedy = "set mpi.plugin (pmi2 for MPICH or Intel MPI, pmix for Open MPI), or `launcher: mpirun`"
        outcome: Literal["note", "problem"] = "note" if _mpi_plugin(config) is None else "problem"
        yield Finding("MPI", "ok", text) if works else Finding("MPI", outcome, f"{text}; {remedy}")


def _mpi_plugin(config: Config) -> str | None:
    """That of the first benchmark whose ranks the scheduler starts on the host: empty for the default."""
    firsts = (next(benchmark.points())[1] for benchmark in config.benchmarks)
    return next(
        (each.mpi.plugin or "" for each in firsts if each.mpi and not each.image and each.mpi.launcher != "mpirun"),
        None,
    )


def _basics(answers: Answers, run: str, complaint: str, scheduler: Scheduler) -> Iterator[Finding]:
    if not answers["see"][0]:
        yield Finding("Run directory", "problem", f"the node cannot see {run}; put it on a shared file system")
    elif not answers["write"][0]:
        remedy = "choose a file system that the nodes may write to"
        yield Finding("Run directory", "problem", f"the node cannot write there ({answers['write'][1]}); {remedy}")
    elif "claims" in answers and not answers["claims"][0]:
        remedy = "choose a file system that has hard links"
        yield Finding("Run directory", "problem", f"the node cannot claim tasks ({answers['claims'][1]}); {remedy}")
    else:
        yield Finding("Run directory", "ok", f"the node can see and write {run}")
    if not answers["submit"][0]:
        yield Finding(
            "Rounds",
            "note",
            f"nodes have no {scheduler.submit_program}; keep `clusterbench run` attached to recover lost work",
        )
    if "setup" not in answers:
        yield Finding("Setup", "problem", f"{complaint}; correct `setup`")
    elif "python" not in answers:
        yield Finding("Python", "problem", complaint.rpartition("clusterbench: ")[2])
    else:
        yield Finding("Python", "ok", answers["python"][1])


def _runtimes(answers: Answers, config: Config) -> Iterator[Finding]:
    needed: set[str] = {config.site.runtime} if config.site.runtime else set()
    with_image = [benchmark for benchmark in config.benchmarks if "image" in benchmark.keys]
    if any("mpi" in benchmark.keys for benchmark in with_image):
        needed.update(capable(for_mpi=True))
    if with_image and not any(answers[name][0] for name in RUNTIMES):
        needed = needed or set(RUNTIMES)
    for name in RUNTIMES:
        works, text = answers[name]
        remedy = "to use it, load it in `setup` or ask an administrator"
        yield Finding(
            name, "ok" if works else "problem" if name in needed else "note", text if works else f"{text}; {remedy}"
        )


def _gpus(answers: Answers, config: Config) -> Finding:
    (has_driver, model), granted = answers["gpus"], answers["gpu_mask"][1]
    if model and not has_driver:  # in its place is the driver's fault
        return Finding("GPUs", "problem", model)
    if not config.demands[0].resources.gpus:
        return Finding("GPUs", "note", f"{model if has_driver else 'none seen'}; to ask for some, set slurm.gpus")
    if has_driver:
        return Finding("GPUs", "ok", f"{model}; the job was given {granted or 'none'}")
    remedy = "if they are real, load the driver's tools in `setup`, or containers will get no device"
    return Finding("GPUs", "note", f"the job was given GPU {granted}, but no NVIDIA or AMD driver shows any; {remedy}")
