"""A running container that takes command after command, so that its start is never part of a measurement.

Its first process is a shell that reads commands from us and runs them in the background. The shell therefore sees
the end of its input at once, however the worker dies, and when it exits the container ends.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import subprocess
import time
import uuid
from pathlib import Path

from ..faults import NodeFault, last_lines
from ..system import memory, processes, signals
from ..system.shell import BASH, CHUNK, Command, Outcome, Write, time_left
from .runtime import PRIVATE_TMP, Container, Runtime

START_TIMEOUT = 600
# Some runtimes show a container its own control group as the root, and others show it the whole tree.
PRINT_KILL_COUNTERS = """\
while IFS=: read -r _ controller group; do
    case $controller in memory) file=memory.oom_control ;; "") file=memory.events ;; *) continue ;; esac
    cat "/sys/fs/cgroup/$controller$group/$file" || cat "/sys/fs/cgroup/$controller/$file"
done </proc/self/cgroup"""


class NoShell(NodeFault):
    """The image has no `sh`."""


class ContainerShell:
    def __init__(self, runtime: Runtime, container: Container, folder: Path) -> None:
        """`folder` is where the watchdog looks for scripts that remove containers."""
        self._runtime, self._container, self._folder = runtime, container, folder
        self._client: subprocess.Popen[bytes] | None = None
        self._marker = uuid.uuid4().hex
        self._name = container.name
        self._idle_processes = 0
        self._earlier_kills = 0  # from before the container's start, if it shares the worker's control group
        self._has_bash = False

    def script(self, text: str) -> list[str]:
        self.start()
        return [*BASH, text] if self._has_bash else ["sh", "-e", "-c", text]

    def run(self, command: Command, write: Write) -> Outcome:
        self.start()
        variables = " ".join(shlex.quote(f"{name}={text}") for name, text in command.env.items())
        setting = f"unset {' '.join(['_', *command.unset])} && export {variables}"
        line = f"(cd {shlex.quote(str(command.folder))} && {setting} && exec {shlex.join(command.argv)})"
        is_clean = False
        try:
            started = time.perf_counter()
            status, process_count, ticks = self._exchange(line, write, started, command.timeout)
            seconds = time.perf_counter() - started
            out_of_memory = status == 137 and process_count > 0 and self._memory_kills() > self._earlier_kills
            is_clean = status is not None and not out_of_memory and process_count <= self._idle_processes
        finally:
            if not is_clean:  # ending the container is the only sure way to end all of its processes
                self.close()
        return Outcome(
            status, seconds, ticks / os.sysconf("SC_CLK_TCK"), None, process_count > self._idle_processes, out_of_memory
        )

    def _memory_kills(self) -> int:
        """A container may have a control group of its own, whose kills the worker's group does not count."""
        counts = bytearray()
        self._exchange(PRINT_KILL_COUNTERS, counts.extend, time.perf_counter(), 10)
        return memory.kills_in(counts.decode(errors="replace"))

    def start(self) -> None:
        if self._client and self._client.poll() is None:
            return
        self.close()
        self._name = f"{self._container.name}-{uuid.uuid4().hex[:6]}"
        (self._folder / f"{self._name}.remove").write_text(shlex.join(self._runtime.removal(self._name)))
        self._client = subprocess.Popen(
            self._runtime.command(self._container._replace(name=self._name), ["sh"]),
            env=self._runtime.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=processes.resume_when_orphaned,
            bufsize=0,
        )
        output = bytearray()
        status, self._idle_processes, _ = self._exchange(
            f"{PRINT_KILL_COUNTERS}; command -v bash >/dev/null", output.extend, time.perf_counter(), START_TIMEOUT
        )
        if not self._idle_processes:
            self.close()
            message = last_lines(output.decode(errors="replace")) or "no answer"
            fault = NoShell if re.search(r"""["'`]sh["'`].*not found""", message) else NodeFault
            if "bind source path does not exist" in message:
                message += f"; {PRIVATE_TMP}"
            raise fault(f"{self._runtime.name} could not start a container: {message}")
        self._has_bash = status == 0
        self._earlier_kills = memory.kills_in(output.decode(errors="replace"))

    def _exchange(self, line: str, write: Write, started: float, timeout: float | None) -> tuple[int | None, int, int]:
        """The exit status (None after a timeout), the processes that the container then has, and the CPU ticks used."""
        assert self._client and self._client.stdin and self._client.stdout
        ticks = "read -r stat </proc/self/stat; set -- $stat; ticks=$((${16} + ${17}))"  # of the shell's children
        report = f'status=$?; {ticks}; set -- /proc/[0-9]*; echo "{self._marker} $status $# $ticks"'
        request = os.fsencode(f"wait; {{ {line}; {report}; }} </dev/null 2>&1 &\n")
        with contextlib.suppress(BrokenPipeError):
            while request:
                request = request[os.write(self._client.stdin.fileno(), request) :]
        pipe, ending, held = (
            self._client.stdout.fileno(),
            re.compile(rf"{self._marker} (\d+) (\d+) (\d+)\n".encode()),
            b"",
        )
        while (left := time_left(started, timeout)) != 0:
            if not signals.wait([pipe], left):
                continue
            if not (data := os.read(pipe, CHUNK)):
                write(held)
                return self._client.wait() or 125, 0, 0  # the container died under the command
            held += data
            if end := ending.search(held):
                write(held[: end.start()])
                return int(end[1]), int(end[2]), int(end[3])
            safe = max(held.rfind(b"\n") + 1, len(held) - 80)  # the rest may be the start of the marker
            write(held[:safe])
            held = held[safe:]
        write(held)
        return None, 0, 0

    def close(self) -> None:
        if not self._client:
            return
        client, self._client = self._client, None
        try:
            client.communicate(timeout=3)  # closes its input
        except subprocess.TimeoutExpired:
            processes.kill_group(client.pid)
            client.communicate()
        if client.returncode and (removal := self._runtime.removal(self._name)):
            processes.execute(removal, env=self._runtime.environment)
        (self._folder / f"{self._name}.remove").unlink()
