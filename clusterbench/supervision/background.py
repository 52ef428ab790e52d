"""After `--detach`, a steered run still needs a command to plan its batches. This starts one that outlives ours."""

import contextlib
import os
import shlex
import subprocess
import sys
import time

from clusterbench.node.format.plan import Plan
from clusterbench.progress import Progress
from clusterbench.rundir.directory import RunDirectory

ATTACHED = "attached"  # what the background command prints, and the last thing that it does


def steer_in_background(directory: RunDirectory, plan: Plan, progress: Progress) -> None:
    """Returns once that command has attached, so that a `cancel` from then on ends it."""
    address, log = str(directory), f"{plan.layout.logs}/steering-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    process = subprocess.Popen(
        [sys.executable, "-m", "clusterbench", "run", address, *directory.host.flags, "--background", log],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # so it has no terminal, and a login that needs an answer fails
        env={**os.environ, "SSH_ASKPASS_REQUIRE": "never"},
        text=True,
    )
    assert process.stdout
    with process.stdout:
        output = process.stdout.read()
    if output.endswith(f"{ATTACHED}\n") or not process.wait():
        progress.say(f"Process {process.pid} on this machine steers the run, and logs to {directory}/{log}")
    else:
        progress.warn(
            f"nothing steers the run, since a command in the background could not attach ({output.strip()}). The "
            f"workers will finish what is planned, and leave. To steer it: clusterbench run {shlex.quote(address)}"
        )


class BackgroundProgress(Progress):
    """That of the command in the background. It writes its log through the run directory, which may be remote."""

    def __init__(self, directory: RunDirectory, log: str) -> None:
        self._directory, self._log, self._text = directory, log, ""

    def attached(self) -> None:
        self.say(f"Steering, as process {os.getpid()} on {os.uname().nodename}.")
        with contextlib.suppress(BrokenPipeError):  # the command that started this one may have been killed
            print(ATTACHED, flush=True)
        with open(os.devnull, "wb") as nothing:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(nothing.fileno(), stream.fileno())

    def say(self, message: str) -> None:
        self._text += f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}\n"
        self._directory.write({self._log: self._text.encode(errors="replace")})

    def warn(self, message: str) -> None:
        self.say(f"warning: {message}")
