"""Calling Slurm's programs. The command submits a run's first round, and each round the next, with this same code."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ..format.plan import JobName, Plan, Pool
from .system import QueueFull, Refused

Execute = Callable[[Sequence[str]], "tuple[int, str, str]"]  # gives exit status, output and error output

# Filters and formats would hide our jobs, and the variables of an enclosing job would leak into the new one.
# SLURM_CONF and a site's defaults, such as SBATCH_ACCOUNT, stay.
CLEAN_ENVIRONMENT = """\
[[ -z ${SLURM_JOB_ID-} ]] || unset CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK
for name in "${!SLURM_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SINFO_@}" "${!SACCT_@}" "${!PMI_@}"; do
    [[ $name == SLURM_@(CONF|CONF_SERVER|JWT|CLUSTERS|MPI_TYPE|HINT|SACK_SOCKET) ]] || unset "$name"
done
unset SBATCH_ARRAY_INX SBATCH_WAIT SBATCH_JOB_NAME SBATCH_OUTPUT SBATCH_ERROR SBATCH_IGNORE_PBS SBATCH_REQUEUE"""
SUBMIT_LIMIT = re.compile(r"(Max|Grp)Submit|temporarily unable to accept job", re.IGNORECASE)
ARRAY_LIMIT = re.compile(r"Invalid job array specification", re.IGNORECASE)
NO_ANSWER = re.compile(
    r"timed out|Unable to contact slurm controller|Zero Bytes|connection|temporarily unavailable", re.IGNORECASE
)
NO_SUCH_NODE = re.compile(r"not available|Invalid node|node count|node configuration", re.IGNORECASE)


class Request(NamedTuple):
    plan: Plan
    root: str
    name: JobName
    script: str
    exclude: Collection[str] = ()
    after: Collection[str] = ()
    nodes: Collection[str] = ()  # exactly these, if any

    def sbatch(self, workers: int, *extra: str) -> list[str]:
        plan = self.plan
        options = [*plan.pools[self.name.pool].options, f"--job-name={self.name}", f"--chdir={self.root}"]
        options.append(f"--output={log_pattern(self.root, plan.layout.logs)}")
        if plan.max_array:
            options.append(f"--array=0-{workers - 1}")
        if nodes := excluded(plan.pools[self.name.pool], self.exclude):
            options.append(f"--exclude={nodes}")
        if self.nodes:
            options += [f"--nodes={len(self.nodes)}", f"--nodelist={','.join(sorted(self.nodes))}"]
        if self.after:
            options += [f"--dependency=afterany:{':'.join(sorted(self.after))}", "--kill-on-invalid-dep=yes"]
        return command(plan.cluster, "sbatch", "--parsable", *options, *extra, self.script, str(self.name))


def log_pattern(root: str, logs: str) -> str:
    return f"{root.replace('%', '%%')}/{logs}/slurm-%j.out"


def excluded(pool: Pool, nodes: Collection[str]) -> str:
    return ",".join(filter(None, [pool.exclude, *sorted(nodes)]))


def command(cluster: str | None, program: str, *arguments: str) -> list[str]:
    where = [f"--clusters={cluster}"] if cluster else []
    return ["bash", "--norc", "-c", f'{CLEAN_ENVIRONMENT}\nexec "$@"', "bash", program, *where, *arguments]


def submit(execute: Execute, request: Request, workers: int, patience: float) -> list[str]:
    """Queue as many of the workers as the site's limits allow, in as many arrays as they demand. Returns the ids."""
    jobs: list[str] = []
    size, deadline = request.plan.max_array or 1, time.monotonic() + patience
    while workers:
        size = min(size, workers)
        status, output, error = execute(request.sbatch(size))
        job = _job_id(output) if status == 0 else None
        if not job and (status == 0 or NO_ANSWER.search(error)):
            # sbatch can time out after the controller has queued the job, so look before retrying.
            job = _find_new_job(execute, request, jobs, deadline)
            if not job and time.monotonic() < deadline:
                continue
        if job:
            jobs.append(job)
            workers -= size
        elif size > 1 and (SUBMIT_LIMIT.search(error) or ARRAY_LIMIT.search(error)):
            size //= 2
        elif jobs:
            break
        else:
            raise (QueueFull if SUBMIT_LIMIT.search(error) else Refused)((error or output).strip())
    return jobs


def _job_id(output: str) -> str | None:
    """Site wrappers print lines of their own, so only a whole line counts, and only if there is just one."""
    found = re.findall(r"^(?:Submitted batch job )?(\d+)(?:;\S+| on cluster \S+)?$", output, re.MULTILINE)
    return str(found[0]) if len(found) == 1 else None


def job_ids(execute: Execute, plan: Plan, name: JobName) -> set[str] | None:
    """The arrays of that name, ended or not; None if Slurm does not answer."""
    query = ["--me", "--all", "--states=all", "--noheader", f"--name={name}", "--format=job=%F"]
    status, output, _ = execute(command(plan.cluster, "squeue", *query))
    return set(re.findall(r"^job=(\d+)", output, re.MULTILINE)) if status == 0 else None


def _find_new_job(execute: Execute, request: Request, known: list[str], deadline: float) -> str | None:
    answers = 0
    while answers < 3 and time.monotonic() < deadline:
        found = job_ids(execute, request.plan, request.name)
        if found and (new := found.difference(known)):
            return min(new)
        answers += found is not None
        time.sleep(2)
    return None


def could_start(execute: Execute, request: Request) -> bool:
    """Whether any node that is up could take the job. Slurm knows the GPUs, features and limits; we do not."""
    status, _, error = execute(request.sbatch(1, "--test-only"))
    return status == 0 or not NO_SUCH_NODE.search(error)
