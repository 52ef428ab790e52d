"""The three scripts of a run directory. Users' text goes into them as values, never as a template."""

import math
import re
import shlex
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from clusterbench.config.load import Config
from clusterbench.config.yaml.tree import scalars
from clusterbench.node.batch.slurm_commands import log_pattern
from clusterbench.node.format.plan import JobName, Plan, Pool

NODE_SCRIPT = "runNode.sh"


def _directive(option: str) -> str:
    """sbatch splits a directive at spaces, and takes # for a comment."""
    name, equals, value = option.partition("=") if option.startswith("--") else (option[:2], "", option[2:])
    if re.fullmatch(r"[\w.,:@%+=/\[\]-]*", value):
        return option
    return name + equals + '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'


_TEMPLATES = Environment(
    loader=FileSystemLoader([Path(__file__).parent, Path(__file__).with_name("templates")]),
    undefined=StrictUndefined,
    comment_start_string="{##",  # `${#array}` is the shell's
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(quote=shlex.quote, directive=_directive)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.sh.j2").render(values)


def setup_values(config: Config) -> dict[str, Any]:
    shell = [*config.site.setup, *(text for benchmark in config.benchmarks for text in scalars(benchmark.keys))]
    return {
        "setup": config.site.setup,
        "python": config.site.python or "",
        "uses_modules": any(re.search(r"\b(module|ml) +\w", text) for text in shell),
    }


def scripts(config: Config, plan: Plan, root: str, tag: str) -> dict[str, str]:
    """By file name. The header holds what all pools share, and so the whole request if there is only one."""
    pools = list(plan.pools.values())
    requests = {pool.name: _request(plan, pool, tag) for pool in pools}
    first, *others = requests.values()
    header = [option for option in first if all(option in request for request in others)]
    values = {
        **setup_values(config),
        "header": [*header, f"--chdir={root}", f"--output={log_pattern(root, plan.layout.logs)}"],
        "by_hand": [
            {"name": JobName(tag, name, 0), "options": [option for option in request if option not in header]}
            for name, request in requests.items()
        ],
        "login_shell": config.site.slurm and config.site.slurm.login_shell,
        "fs_delay": math.ceil(plan.fs_delay),
        "pools": pools,
        **{name: getattr(plan, name) for name in ("layout", "code", "gpus", "interpreter")},
    }
    return {
        NODE_SCRIPT: render("node"),
        plan.layout.task_script: render(f"{plan.backend}/task", **values),
        plan.layout.job_script: render(f"{plan.backend}/job", **values),
    }


def _request(plan: Plan, pool: Pool, tag: str) -> list[str]:
    values = {
        "job-name": JobName(tag, pool.name, 0),
        "array": plan.max_array and f"0-{min(pool.workers, plan.max_array) - 1}",
        "exclude": plan.exclude,
        "clusters": plan.cluster,
    }
    return [*(f"--{name}={value}" for name, value in values.items() if value), *pool.options]
