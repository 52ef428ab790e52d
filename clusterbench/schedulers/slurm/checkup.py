"""What `doctor` asks of Slurm, and the job with which it looks at a node."""

import re

from clusterbench.config.load import Config
from clusterbench.errors import ClusterbenchError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.batch.slurm_commands import command
from clusterbench.node.format.plan import Pool
from clusterbench.schedulers.scheduler import Cluster, Finding
from clusterbench.schedulers.slurm import request
from clusterbench.schedulers.slurm.survey import MAX_DEFAULT_WORKERS, survey
from clusterbench.wording import counted


def checkup(host: Host, config: Config, root: str, wait: int) -> tuple[list[Finding], list[str] | None]:
    status, settings, error = host.call(operations.run, command(None, "scontrol", "show", "config"), 30)
    if status:
        problem = f"does not answer ({error.strip()[-200:]}); use a login node, or login:folder"
        return [Finding("Slurm", "problem", problem)], None
    try:
        cluster = survey(host, config, config.demands[0], root)
    except ClusterbenchError as refusal:
        return [Finding("Slurm", "problem", str(refusal))], None
    values = dict(re.findall(r"^(\w+) *= *(.*)", settings, re.MULTILINE))
    nodes = f"{counted(len(cluster.nodes), 'node')} to choose from ({', '.join(sorted(cluster.architectures))})"
    limit = f"time limit {cluster.time_limit / 60:g} min" if cluster.time_limit else "no time limit"
    findings = [
        Finding(
            "Slurm", "ok", f"version {values.get('SLURM_VERSION')}, {nodes}, MpiDefault {values.get('MpiDefault')}"
        ),
        Finding("Limits", "ok", f"MaxArraySize {cluster.max_array}, MaxJobCount {values.get('MaxJobCount')}, {limit}"),
    ]
    if most := _submit_limit(host):
        advice = f"with at most {counted(max(1, most // 2), 'worker')}, the next round can be queued ahead"
        findings.append(Finding("Limits", "note", f"MaxSubmitJobs {most}; {advice}"))
    findings += [Finding("Request", "note", warning) for warning in cluster.warnings]
    query = command(cluster.name, "sinfo", "--all", "--Node", "--noheader", "--states=idle", "--format=%N|%T")
    idle = re.findall(r"^(\S+)\|idle$", host.call(operations.run, query, 30)[1], re.MULTILINE)
    is_whole = not set(idle).isdisjoint(cluster.nodes) and cluster.workers >= min(
        len(cluster.nodes), MAX_DEFAULT_WORKERS
    )  # any will do
    if config.demands[0].request.exclusive and not is_whole:
        findings.append(
            Finding("Job", "note", "shares its node so as to start soon; a run's jobs may get more CPUs and memory")
        )
    return findings, _srun(host, config, cluster, wait, is_whole)


def _submit_limit(host: Host) -> int | None:
    user = host.call(operations.run, ["id", "-un"])[1].strip()
    query = command(None, "sacctmgr", "-nP", "show", "assoc", f"user={user}", "format=MaxSubmit")
    return min(map(int, re.findall(r"^\d+$", host.call(operations.run, query, 30)[1], re.MULTILINE)), default=None)


def _srun(host: Host, config: Config, cluster: Cluster, wait: int, is_whole: bool) -> list[str]:
    """With `is_whole`, it asks for what a run's job would. Otherwise it asks for little, which starts sooner."""
    dropped = ("--time=",) if is_whole else ("--time=", "--exclusive", "--cpus-per-task")
    wanted = [
        each for each in request.options(config.demands[0].request, Pool("doctor")) if not each.startswith(dropped)
    ]
    options = request.interactive(host, wanted, cluster.exclude)
    fixed = ["--job-name=clusterbench-doctor", "--time=3", f"--immediate={wait}", "--chdir=/", "--mpi=none"]
    return command(cluster.name, "srun", *options, *fixed)
