"""What a job asks Slurm for: sbatch options, and the job script's header."""

import math
import re
from collections.abc import Sequence

from clusterbench.config.keys.slurm import GPU_OPTION, SlurmKeys
from clusterbench.config.keys.values import clock_time
from clusterbench.config.load import Config
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.batch.slurm_commands import log_pattern
from clusterbench.node.format.plan import JobName, Placement, Plan, Pool
from clusterbench.schedulers.scripts import run_scripts

SLURMD_TIMEOUT = 300  # its default: the seconds for which a job on a dead node goes on being billed


def options(keys: SlurmKeys, pool: Pool, most_cores: int = 0, longest: float = math.inf) -> list[str]:
    """Only what the config asks for, since sites demand and forbid different things.

    `longest` is what the budget allows a job, in seconds. Slurm then ends one that cannot end itself.
    """
    limit = longest if longest < (pool.time_limit or math.inf) else keys.time
    tasks = pool.mpi_ranks or pool.slots
    # On a shared node with SMT, two slots would otherwise be given the two threads of one core.
    # But beside --ntasks-per-core, Slurm silently drops a hint.
    has_hint = any(option.startswith("--hint") for option in keys.options)
    needs_cores = 1 < pool.slots <= most_cores and not (keys.exclusive or keys.cpus or has_hint)
    values: dict[str, object] = {
        "nodes": f"2-{pool.max_nodes}" if pool.placement is Placement.PAIR else pool.mpi_nodes or 1,
        "no-kill": pool.placement is Placement.PAIR,  # a node that dies must not end the other pairs
        "ntasks-per-node": tasks,
        "ntasks-per-core": needs_cores and "1",
        "cpus-per-task": max(1, keys.cpus // tasks)
        if keys.cpus
        else not keys.exclusive and math.ceil(pool.mpi_cpus / tasks),
        "gres": _gres(keys),
        "mem": keys.memory is not None and (f"{keys.memory}M" if keys.memory else "0"),
        "nodelist": pool.node,
        "partition": keys.partition,
        "account": keys.account,
        "time": limit and clock_time(limit),
        "exclusive": keys.exclusive,
        "no-requeue": True,  # the next round recovers lost work; a requeued job would hold it up for two minutes
        "open-mode": "append",
    }
    return [*_spelled(values), *(option for option in keys.options if not option.startswith("--gres="))]


def interactive(host: Host, batch_options: Sequence[str], exclude: str) -> list[str]:
    """The same request for salloc or srun, which lack some of sbatch's options, and do not read a site's defaults."""
    defaults = {
        name: host.call(operations.variable, f"SBATCH_{name.upper()}") for name in ("account", "partition", "qos")
    }
    only_batch = ("--no-requeue", "--requeue", "--open-mode", "--export")
    own = [option for option in batch_options if not option.startswith(only_batch)]
    return [*_spelled(dict(defaults)), *own, *_spelled({"exclude": exclude})]


def _gres(keys: SlurmKeys) -> str:
    """All in one option, since sbatch heeds only the last --gres. GPUs that `options` name replace our own."""
    wanted = [option.partition("=")[2] for option in keys.options if option.startswith("--gres=")]
    if keys.gpus and not any(map(GPU_OPTION.match, keys.options)):
        wanted.insert(0, keys.gpus.gres)
    return ",".join({item.rpartition(":")[0] or item: item for each in wanted for item in each.split(",")}.values())


def scripts(config: Config, plan: Plan, root: str, tag: str) -> dict[str, str]:
    """The header holds what all pools share, which is the whole request if there is only one."""
    requests = {name: [*_whole_job(plan, pool, tag), *pool.options] for name, pool in plan.pools.items()}
    first, *others = requests.values()
    shared = [option for option in first if all(option in request for request in others)]
    header = [*shared, f"--chdir={root}", f"--output={log_pattern(root, plan.layout.logs)}"]
    by_hand = [
        {"name": JobName(tag, name, 0), "options": [option for option in request if option not in shared]}
        for name, request in requests.items()
        if not plan.pools[name].needs  # only the command knows when those may start
    ]
    login_shell = config.site.request.login_shell
    return run_scripts(
        plan,
        header=list(map(_directive, header)),
        by_hand=by_hand,
        login_shell=login_shell,
        tag=tag,
        unnoticed=SLURMD_TIMEOUT,
    )


def _whole_job(plan: Plan, pool: Pool, tag: str) -> list[str]:
    array = plan.max_array and f"0-{min(pool.workers, plan.max_array) - 1}"
    return _spelled(
        {"job-name": JobName(tag, pool.name, 0), "array": array, "exclude": pool.exclude, "clusters": plan.cluster}
    )


def _spelled(values: dict[str, object]) -> list[str]:
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in values.items() if value]


def _directive(option: str) -> str:
    """sbatch splits a directive at spaces, and takes # for a comment, so such values need quotes."""
    name, equals, value = option.partition("=") if option.startswith("--") else (option[:2], "", option[2:])
    if re.fullmatch(r"[\w.,:@%+=/\[\]-]*", value):
        return option
    return name + equals + '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'
