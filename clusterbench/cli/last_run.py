"""Which run a command means when it is given none."""

import contextlib
import json
import os
from pathlib import Path

import click

from clusterbench.errors import UsageError
from clusterbench.node.format.plan import MANIFEST, digest
from clusterbench.rundir.address import Ssh


def _file() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state, "clusterbench", f"{digest(os.getcwdb())}.json")


def remember(address: str, ssh: Ssh | None) -> None:
    with contextlib.suppress(OSError):  # a read-only home costs only the convenience
        _file().parent.mkdir(parents=True, exist_ok=True)
        _file().write_text(json.dumps({"run": address, "ssh": ssh and vars(ssh)}, default=str))


def recall(address: str | None, ssh: Ssh | None) -> tuple[str, Ssh | None]:
    if address:
        return address, ssh
    manifest = Path(MANIFEST)
    is_tensile_run = Path("Tasks").is_dir() and Path("Results").is_dir()
    if is_tensile_run or (manifest.is_file() and b'"clusterbench"' in manifest.read_bytes()):
        click.echo(f"Run: {Path.cwd()} (this folder)", err=True)
        return os.getcwd(), ssh
    try:
        last = json.loads(_file().read_text())
    except (OSError, ValueError):
        raise UsageError(
            "no RUN is given, this folder is not one, and none was deployed from it; name the run"
        ) from None
    click.echo(f"Run: {last['run']} (the last one deployed from this folder)", err=True)
    if not ssh and (options := last["ssh"]):
        ssh = Ssh(options["config"] and Path(options["config"]), options["client"])
    return last["run"], ssh
