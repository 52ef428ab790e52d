"""Opening a run directory by its address: a folder, or `[user@]host:folder`."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.hosts.local import LocalHost
from clusterbench.progress import SILENT, Progress
from clusterbench.rundir.directory import RunDirectory

Address = str | os.PathLike[str]


@dataclass(frozen=True)
class Ssh:
    """How to reach a run directory given as `[user@]host:folder`."""

    config: Path | None = None
    client: Literal["paramiko", "openssh"] | None = None


def split_address(address: Address) -> tuple[str, str]:
    """The host, empty for this machine, and the folder."""
    text = os.fspath(address)
    remote = isinstance(address, str) and not os.path.exists(text) and re.fullmatch(r"([^/:\s]+):(.*)", text)
    return (remote[1], remote[2] or ".") if remote else ("", text)


@contextmanager
def open_run(
    address: Address | RunDirectory, ssh: Ssh | None = None, progress: Progress = SILENT
) -> Iterator[RunDirectory]:
    """An open RunDirectory is passed through, so that several steps can share one connection."""
    if isinstance(address, RunDirectory):
        yield address
        return
    name, folder = split_address(address)
    host: Host = LocalHost()
    if name:
        from clusterbench.hosts.ssh.host import SshHost

        host = SshHost(name, **vars(ssh or Ssh()), progress=progress)
    with closing(host):
        try:
            yield RunDirectory(host, host.call(operations.resolve, folder))
        except BrokenPipeError:
            raise
        except OSError as error:
            raise ClusterbenchError(_explain(error, os.fspath(address))) from error


def _explain(error: OSError, address: str) -> str:
    free_space = "free some space, then repeat the command; nothing that was measured is lost"
    remedies: dict[int | None, str] = {
        errno.ENOSPC: free_space,
        errno.EDQUOT: free_space,
        errno.EACCES: "check who owns it, or choose another folder",
        errno.ENOTSUP: "put the run directory on another one, such as NFS, Lustre or a local disk",
    }
    remedy = remedies.get(error.errno, "put that right, then repeat the command")
    return f"{error.filename or address}: {error.strerror or error}; {remedy}"
