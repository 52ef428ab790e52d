"""Log what an engine prints without its secrets, turn it into progress, and quote it when something fails."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO, Self

from docker.auth import split_repo_name

from clusterbench.errors import ClusterbenchError
from clusterbench.images.engines.credentials import Login
from clusterbench.progress import Progress

# A step starts with "Step 2/5" in classic Docker, "STEP 2/5" in Podman, and "#6 [stage 2/5]" in BuildKit.
_STEP = re.compile(r"^(?:Step |(?:\[\S+\] )?STEP |#\d+ \[[^]]*?)(\d+)/(\d+)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_REFUSED = re.compile(r"unauthorized|denied|auth credentials|authentication required|invalid username|\b40[13] ", re.I)


class EngineOutput:
    def __init__(self, log: BinaryIO | None, progress: Progress) -> None:
        self.progress = progress
        self._log = log
        self._activity = self._tail = self._unit = self._step = ""
        self._login: Login | None = None
        self._done = 0

    @contextmanager
    def during(self, activity: str, login: Login | None = None) -> Iterator[Self]:
        self._activity, self._login, self._tail = activity, login, ""
        self.advance(0, None)
        yield self
        self.advance(self._done or 1, self._done or 1, self._unit)

    def advance(self, done: int, total: int | None, unit: str = "") -> None:
        self._done, self._unit = total or done, unit
        self.progress.update(self._activity, done, total, unit)

    def write(self, text: str) -> None:
        text = _COLOUR.sub("", self._login.redact(text) if self._login else text)
        self._tail = (self._tail + text)[-4000:]
        if self._log:
            self._log.write(text.encode(errors="replace"))
            self._log.flush()
        if step := _STEP.match(text):
            self._step = text
            self.advance(int(step[1]) - 1, int(step[2]), "steps")

    def run(self, command: list[str], stdin: IO[bytes] | None = None, env: dict[str, str] | None = None) -> bool:
        """Record a program's output, and return whether it succeeded."""
        with subprocess.Popen(
            command, stdin=stdin or subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env
        ) as process:
            try:
                for line in process.stdout or ():
                    self.write(line.decode(errors="replace"))
            except BaseException:
                process.terminate()
                raise
        return process.returncode == 0

    def loaded_image(self) -> str | None:
        loaded = re.search(r"^Loaded image(?: ID|\(s\))?: ([^\s,]+)", self._tail, re.MULTILINE)
        return loaded[1] if loaded else None

    def build_failure(self, place: str) -> ClusterbenchError:
        remedy = "mend the step shown below"
        if "buildx component is missing" in self._tail:
            remedy = "it needs BuildKit, so install Docker's buildx plugin"
        elif " FROM " in self._step:
            remedy = (
                "its base image cannot be had, so check the name and the network, or name another in FROM or image.args"
            )
        elif "exec format error" in self._tail:
            remedy = "this machine cannot run the image's programs, so install QEMU's binfmt support or build elsewhere"
        return self.failure(place, "the build failed", remedy)

    def pull_failure(self, reference: str) -> ClusterbenchError:
        remedy = f"check the name and the network, and for a private image run {_login_command(reference)}"
        return self.failure(reference, "this machine does not have the image, and cannot pull it", remedy)

    def push_failure(self, reference: str) -> ClusterbenchError:
        if _REFUSED.search(self._tail):
            remedy = f"run {_login_command(reference)} as someone who may write there"
            return self.failure(reference, "the registry refused the push", remedy)
        return self.failure(reference, "the push failed", "check image.push and the network")

    def failure(self, place: str, problem: str, remedy: str) -> ClusterbenchError:
        if "no space left on device" in self._tail.lower():
            remedy = "the engine's disk is full, so remove images that you no longer need"
        lines = [f"  {line}" for line in self._tail.splitlines() if line.strip()]
        return ClusterbenchError("\n".join([f"{place}: {problem}; {remedy}", *lines[-20:]]))


def _login_command(reference: str) -> str:
    return f"`docker login {split_repo_name(reference)[0]}`"
