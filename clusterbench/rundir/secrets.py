"""A run's secrets are variables of whoever submits its jobs. Only their names are stored."""

import os
import re
from collections.abc import Iterable

from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.system.secrets import SHORTEST


def require_secrets(names: Iterable[str], host: Host) -> None:
    """Each must be set here, or in a login on the host."""
    problems = []
    for name in names:
        if not (value := os.environ.get(name) or host.call(operations.variable, name)):
            where = f", neither here nor on {host.name}" if host.name else ""
            problems.append(
                f"the secret {name} is not set{where}; export it in your shell, or take it out of `secrets`"
            )
        elif len(value.strip()) < SHORTEST or re.fullmatch(r"[\d.]{,11}", value.strip()):
            problems.append(f"the secret {name} is so short that hiding it would spoil other output; use a longer one")
    if problems:
        raise UsageError(*problems)
