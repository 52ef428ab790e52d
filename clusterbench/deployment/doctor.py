"""Checking a cluster with one short job, before hours are spent on it."""

import re
import secrets
import sys
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from clusterbench.config.keys.site import SlurmKeys
from clusterbench.config.load import Config
from clusterbench.deployment.publishing import node_code
from clusterbench.errors import ClusterbenchError
from clusterbench.hosts import operations
from clusterbench.node.batch.slurm_commands import command
from clusterbench.node.containers.registry import RUNTIMES
from clusterbench.node.format.plan import Pool
from clusterbench.progress import Progress
from clusterbench.rundir.directory import RunDirectory
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.schedulers.scripts import render, setup_values
from clusterbench.steps.deploy import Backend, choose_backend

Answers = dict[str, tuple[bool, str]]


class Finding(NamedTuple):
    subject: str
    outcome: Literal["ok", "note", "problem"]
    text: str  # with the remedy, unless it is ok


def doctor(
    config: Config, directory: RunDirectory, backend: Backend | None, wait: int, progress: Progress
) -> Iterator[Finding]:
    """`wait` is how many seconds the job may queue."""
    on_slurm = (backend or choose_backend(config, directory)) == "slurm"
    launcher: list[str] = []
    if on_slurm:
        if not (cluster := (yield from _slurm(config, directory))):
            return
        launcher = _srun(config, directory, cluster, wait)
        progress.say(f"Waiting up to {wait} s for a job...")
    else:
        yield Finding("Slurm", "note", "not used, so work runs on this machine; for a cluster give RUN as login:folder")
    is_new, (code, files) = not directory.names(), node_code()
    trial = replace(directory, root=directory.path(f".doctor-{secrets.token_hex(4)}"))
    script = render(
        "checkup", **setup_values(config), folder=trial.root, code=code, interpreter=sys.executable, on_slurm=on_slurm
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
    yield Finding("Job", "ok", f"ran on {answers['node'][1]}")
    yield from _basics(answers, str(directory), complaint, on_slurm)
    if "gpus" in answers:
        yield from _runtimes(answers, config)
        yield _gpus(answers, config)


def _slurm(config: Config, directory: RunDirectory) -> Generator[Finding, None, Cluster | None]:
    """Returns what Slurm says of the cluster, unless there is a problem."""

    def ask(*argv: str) -> tuple[int, str, str]:
        return directory.host.call(operations.run, command(None, *argv), 30)

    status, settings, error = ask("scontrol", "show", "config")
    if status:
        yield Finding(
            "Slurm", "problem", f"does not answer ({error.strip()[-200:]}); use a login node, or login:folder"
        )
        return None
    try:
        cluster = directory.scheduler("slurm").survey(config)
    except ClusterbenchError as refusal:
        yield Finding("Slurm", "problem", str(refusal))
        return None
    values = dict(re.findall(r"^(\w+) *= *(.*)", settings, re.MULTILINE))
    kinds = ", ".join(sorted(cluster.architectures))
    yield Finding(
        "Slurm", "ok", f"version {values.get('SLURM_VERSION')}, {len(cluster.nodes)} node(s) to choose from ({kinds})"
    )
    limit = f"time limit {cluster.time_limit / 60:g} min" if cluster.time_limit else "no time limit"
    yield Finding("Limits", "ok", f"MaxArraySize {cluster.max_array}, MaxJobCount {values.get('MaxJobCount')}, {limit}")
    user = directory.host.call(operations.run, ["id", "-un"])[1].strip()
    status, output, _ = ask("sacctmgr", "-nP", "show", "assoc", f"user={user}", "format=MaxSubmit")
    if status == 0 and (caps := re.findall(r"^\d+$", output, re.MULTILINE)):
        most = min(map(int, caps))
        advice = f"with at most {max(1, most // 2)} worker(s), the next round can be queued ahead"
        yield Finding("Limits", "note", f"MaxSubmitJobs {most}; {advice}")
    return cluster


def _srun(config: Config, directory: RunDirectory, cluster: Cluster, wait: int) -> list[str]:
    """A small, short job starts soonest, so it shares its node."""
    keys = config.site.slurm or SlurmKeys()
    scheduler = directory.scheduler("slurm")
    own = ("--exclusive", "--no-requeue", "--requeue", "--open-mode", "--time=", "--cpus-per-task")
    options = [option for option in scheduler.options(config, Pool("doctor")) if not option.startswith(own)]
    for name in ("account", "partition", "qos"):  # a site's defaults for sbatch, which srun does not read
        if value := directory.host.call(operations.variable, f"SBATCH_{name.upper()}"):
            options.insert(0, f"--{name}={value}")
    if cluster.exclude:
        options.append(f"--exclude={cluster.exclude}")
    fixed = ["--job-name=clusterbench-doctor", "--time=3", f"--immediate={wait}", "--chdir=/", "--mpi=none"]
    return command(keys.clusters, "srun", *options, *fixed)


def _basics(answers: Answers, run: str, complaint: str, on_slurm: bool) -> Iterator[Finding]:
    if not answers["see"][0]:
        yield Finding("Run directory", "problem", f"the node cannot see {run}; put it on a shared file system")
    elif not answers["write"][0]:
        remedy = "choose a file system that the nodes may write to, and that has hard links"
        yield Finding("Run directory", "problem", f"the node cannot write there ({answers['write'][1]}); {remedy}")
    else:
        yield Finding("Run directory", "ok", f"the node can see and write {run}")
    if on_slurm and not answers["sbatch"][0]:
        yield Finding("Rounds", "note", "nodes have no sbatch; keep `clusterbench run` attached to recover lost work")
    if "setup" not in answers:
        yield Finding("Setup", "problem", f"{complaint}; correct `setup`")
    elif "python" not in answers:
        yield Finding("Python", "problem", complaint.rpartition("clusterbench: ")[2])
    else:
        yield Finding("Python", "ok", answers["python"][1])


def _runtimes(answers: Answers, config: Config) -> Iterator[Finding]:
    needed = {config.site.runtime} if config.site.runtime else set()
    with_image = [benchmark for benchmark in config.benchmarks if "image" in benchmark.keys]
    if any("mpi" in benchmark.keys for benchmark in with_image):
        needed.add("apptainer")
    if with_image and not any(answers[name][0] for name in RUNTIMES):
        needed = needed or set(RUNTIMES)  # type: ignore[arg-type]
    for name in RUNTIMES:
        works, text = answers[name]
        remedy = "to use it, load it in `setup` or ask an administrator"
        yield Finding(
            name, "ok" if works else "problem" if name in needed else "note", text if works else f"{text}; {remedy}"
        )


def _gpus(answers: Answers, config: Config) -> Finding:
    (has_driver, model), granted = answers["gpus"], answers["gpu_mask"][1]
    if not (config.site.slurm and config.site.slurm.gpus):
        return Finding("GPUs", "note", f"{model if has_driver else 'none seen'}; to ask for some, set slurm.gpus")
    if has_driver:
        return Finding("GPUs", "ok", f"{model}; the job was given {granted or 'none'}")
    remedy = "if they are real, load the driver's tools in `setup`, or containers will get no device"
    return Finding("GPUs", "note", f"the job was given GPU {granted}, but no NVIDIA or AMD driver shows any; {remedy}")
