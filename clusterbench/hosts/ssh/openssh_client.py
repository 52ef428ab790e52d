"""A pipe through the system's ssh program."""

import re
import shlex
import shutil

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts.ssh.connection import (
    CONNECT_SECONDS,
    KEEPALIVE_SECONDS,
    REMOTE_COMMAND,
    HostUnreachable,
    last_lines,
)
from clusterbench.hosts.ssh.known_hosts import HostKeyProblem, known_name, refusal
from clusterbench.hosts.ssh.process import SocketProcess
from clusterbench.hosts.ssh.ssh_config import HostConfig

_KEY_PROBLEMS: dict[HostKeyProblem, str] = {
    "revoked": r"host key for (\S+) (?:is marked as revoked|was revoked)|Host key \S+ (\S+) revoked by file",
    "changed": r"Host key for (\S+) has changed",
    "unknown": r"host key is known for (\S+)",
}


class OpenSshConnection:
    def __init__(self, settings: HostConfig) -> None:
        if not shutil.which("ssh"):
            raise UsageError(f"{settings.name}: there is no ssh program here; install OpenSSH, or pass --ssh paramiko")
        self._settings = settings
        self._child = SocketProcess([*_ssh(settings), "--", settings.name, REMOTE_COMMAND])
        self._child.socket.settimeout(1)
        self.send, self.recv = self._child.socket.send, self._child.socket.recv

    def failure(self) -> ClusterbenchError | None:
        output = self.error_output()
        if self._child.errors.logged_in:
            return None
        for problem, pattern in _KEY_PROBLEMS.items():
            if found := re.search(pattern, output):
                hops = (hop for hop in self._settings.route() if known_name(hop) == found[1])
                return refusal(next(hops, self._settings), problem)
        name, by_hand = self._settings.name, self._settings.ssh_command()
        if found := re.search(
            r".*(Permission denied \(|Too many authentication failures|verification failed).*", output
        ):
            return ClusterbenchError(
                f"{name}: the login was refused ({last_lines(found[0])}); check the user and key with `{by_hand}`"
            )
        if not self._child.failed:
            return None
        return HostUnreachable(
            f"{name}: cannot connect ({last_lines(output)}); check the name and network with `{by_hand}`"
        )

    def error_output(self) -> str:
        return self._child.errors.text()

    def close(self) -> None:
        self._child.close(logged_in=self._child.errors.logged_in)


def _ssh(settings: HostConfig) -> list[str]:
    options = {
        "StrictHostKeyChecking": "yes",
        "LogLevel": "INFO",
        "ClearAllForwardings": "yes",
        "PermitLocalCommand": "no",
        "Port": settings["Port"],
        "ConnectTimeout": settings["ConnectTimeout"] if settings.enabled("ConnectTimeout") else CONNECT_SECONDS,
        "ServerAliveInterval": KEEPALIVE_SECONDS,
    }
    if settings.enabled("RemoteCommand"):  # an old ssh does not know the keyword
        options["RemoteCommand"] = "none"
    if not settings.enabled("ControlPersist"):  # as the master, we would take the user's other sessions down with us
        options["ControlMaster"] = "no"
    if jump := settings.jump:
        # ProxyJump would not pass these options on.
        forward = [*_ssh(jump), "-W", f"[{settings['HostName']}]:{settings['Port']}", "--", jump.name]
        options["ProxyCommand"] = shlex.join(forward).replace("%", "%%")
        if settings.enabled("ControlPath"):  # its %C depends on ProxyJump
            options["ControlPath"] = f'"{settings["ControlPath"]}"'
    config = ["-F", str(settings.config)] if settings.config else []
    return ["ssh", "-T", "-a", "-x", *config, *(f"-o{keyword}={value}" for keyword, value in options.items())]
