"""The three scripts of a run directory. Users' text goes into them as values, never as a template."""

import math
import re
import shlex
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from clusterbench.config.load import Config
from clusterbench.config.yaml.tree import scalars
from clusterbench.node.format.plan import Plan

_TEMPLATES = Environment(
    loader=FileSystemLoader([Path(__file__).parent, Path(__file__).with_name("templates")]),
    undefined=StrictUndefined,
    comment_start_string="{##",  # jinja's own `{#` also begins the shell's `${#array}`
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(quote=shlex.quote)


def render(template: str, config: Config, **values: Any) -> str:
    shell = [*config.site.setup, *(text for benchmark in config.benchmarks for text in scalars(benchmark.keys))]
    uses_modules = any(re.search(r"\b(module|ml) +\w", text) for text in shell)
    values |= {"setup": config.site.setup, "python": config.site.python or "", "uses_modules": uses_modules}
    return _TEMPLATES.get_template(f"{template}.sh.j2").render(values)


def run_scripts(config: Config, plan: Plan, **values: Any) -> dict[str, str]:
    """By file name. `job.sh.j2` and `task.sh.j2` come from the scheduler's own folder."""
    values |= {name: getattr(plan, name) for name in ("layout", "code", "interpreter")}
    values |= {"fs_delay": math.ceil(plan.fs_delay), "pools": plan.pools.values()}
    return {
        "runNode.sh": render("node", config),
        plan.layout.task_script: render(f"{plan.backend}/task", config, **values),
        plan.layout.job_script: render(f"{plan.backend}/job", config, **values),
    }
