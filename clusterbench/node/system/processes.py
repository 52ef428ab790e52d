"""Child processes, and making sure that none is left behind."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import functools
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from . import signals
from .files import read

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36

# The worker writes the process group of each command to this script's input. However the worker dies, that input ends,
# and the script then kills what is left.
WATCHDOG = """\
trap '' HUP INT TERM
while read -r line; do group=$line; done
[ -z "$group" ] || kill -s KILL -- "-$group"
for _ in 1 2 3; do
    for file in $(grep -lszxF "CLUSTERBENCH_OWNER=$1" /proc/[0-9]*/environ); do
        file=${file#/proc/}
        kill -s KILL "${file%/*}"
    done
done
cd "$2" && for script in *.remove; do sh "$script"; done
"""


def execute(argv: Sequence[str], timeout: float = 120, env: Mapping[str, str] | None = None) -> tuple[int, str, str]:
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, env=env)
    except OSError as error:
        return 127, "", f"{argv[0]}: {error.strerror}"
    except subprocess.TimeoutExpired:
        return 124, "", f"{argv[0]} timed out after {timeout:g} s"
    return done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")


@functools.cache
def find(program: str) -> str:
    return shutil.which(program) or program


@functools.cache
def mpi_family(*variables: tuple[str, str]) -> str:
    """`openmpi`, or `mpich` for MPICH, Intel MPI and MVAPICH, by the `mpirun` that these variables give; else empty."""
    output = execute(["mpirun", "--version"], env={**os.environ, **dict(variables)})[1]
    if "Open MPI" in output or "OpenRTE" in output:
        return "openmpi"
    return "mpich" if "HYDRA" in output or "Intel" in output else ""


def adopt_orphans() -> None:
    """Make a command's orphaned processes, such as daemons, our own children, so that we can find and end them."""
    _prctl(PR_SET_CHILD_SUBREAPER, 1)


def resume_when_orphaned() -> None:
    """For a child that must outlive the worker. If the worker dies in a suspended job, nobody else would resume it."""
    _prctl(PR_SET_PDEATHSIG, signal.SIGCONT)


def stop_when_orphaned() -> None:
    _prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def let_go_of_parent() -> None:
    """For a forked copy of a slot: the slot's locks and pipes must end when the slot closes them."""
    signal.set_wakeup_fd(-1)
    os.closerange(3, min(os.sysconf("SC_OPEN_MAX"), 1 << 16))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, int(value), 0, 0, 0)


def children() -> set[int]:
    me = os.getpid()
    with contextlib.suppress(FileNotFoundError):
        return set(map(int, read(f"/proc/{me}/task/{me}/children").split()))
    found = set()
    for status in Path("/proc").glob("[0-9]*/stat"):  # a kernel built without that listing
        with contextlib.suppress(OSError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == me:
                found.add(int(status.parent.name))
    return found


def kill_group(leader: int, number: int = signal.SIGKILL) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


class Watchdog:
    """Cleans up after a worker that was killed outright. It runs each `*.remove` script in `folder`."""

    def __init__(self, owner: str, folder: Path) -> None:
        self._input, self._lifeline = os.pipe()
        self._process = subprocess.Popen(
            ["sh", "-c", WATCHDOG, "watchdog", owner, str(folder)],
            stdin=self._input,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=resume_when_orphaned,
        )
        os.set_blocking(self._lifeline, False)

    def guard(self, group: int | None) -> None:
        with contextlib.suppress(BlockingIOError):  # someone has killed the watchdog; that is no reason to stop
            os.write(self._lifeline, b"%d\n" % group if group else b"\n")

    def close(self) -> None:
        os.close(self._lifeline)
        os.close(self._input)
        self._process.send_signal(signal.SIGCONT)
        self._process.wait()


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Take turns with the other slots. For node-local paths only: shared file systems do not all honour it."""
    with path.open("a") as file:
        for _ in signals.ticks(float("inf"), 0.05):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
        yield
