"""The three scripts of a run directory. Users' text goes into them as values, never as a template."""

import json
import math
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from clusterbench.node.format.plan import Plan
from clusterbench.schedulers.scheduler import JOB_FAILED

_TEMPLATES = Environment(
    loader=FileSystemLoader([Path(__file__).parent, Path(__file__).with_name("templates")]),
    undefined=StrictUndefined,
    comment_start_string="{##",  # jinja's own `{#` also begins the shell's `${#array}`
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(quote=shlex.quote)


def render(template: str, config: Mapping[str, Any], **values: Any) -> str:
    """`config` holds the keys as they were typed."""
    setup = [config["setup"]] if isinstance(config.get("setup"), str) else config.get("setup", [])
    uses_modules = bool(re.search(r"(\b|\\[nt])(module|ml) +\w", json.dumps(config)))
    values |= {"setup": setup, "python": config.get("python", ""), "uses_modules": uses_modules}
    return _TEMPLATES.get_template(f"{template}.sh.j2").render(values)


def run_scripts(plan: Plan, **values: Any) -> dict[str, str]:
    """By file name. `job.sh.j2` and `task.sh.j2` come from the scheduler's own folder."""
    values |= {
        name: getattr(plan, name) for name in ("layout", "code", "interpreter", "run_id", "backend", "max_node_hours")
    }
    values["all_nodes"] = sum(pool.workers * pool.job_nodes for pool in plan.pools.values())
    values |= {"fs_delay": math.ceil(plan.fs_delay), "pools": plan.pools.values(), "job_failed": JOB_FAILED}
    return {
        "runNode.sh": render("node", plan.config),
        plan.layout.task_script: render(f"{plan.backend}/task", plan.config, **values),
        plan.layout.job_script: render(f"{plan.backend}/job", plan.config, **values),
    }
