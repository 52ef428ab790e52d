"""A connection that the system's ssh program makes."""

import re
import shlex
import shutil

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts.ssh.connection import (
    CONNECT_SECONDS,
    KEEPALIVE_SECONDS,
    REMOTE_COMMAND,
    HostUnreachable,
    SshConnection,
)
from clusterbench.hosts.ssh.known_hosts import HostKeyProblem, host_key_error, lookup_name
from clusterbench.hosts.ssh.process import SocketProcess
from clusterbench.hosts.ssh.ssh_config import HostConfig
from clusterbench.node.faults import last_lines

_SSH_FAILED = 255  # ssh keeps this exit status for its own errors.
_LOGIN_REFUSED = r".*(Permission denied \(|Too many authentication failures|verification failed).*"
_HOST_KEY_ERRORS: dict[HostKeyProblem, str] = {
    "revoked": r"host key for (\S+) (?:is marked as revoked|was revoked)|Host key \S+ (\S+) revoked by file",
    "changed": r"Host key for (\S+) has changed",
    "unknown": r"host key is known for (\S+)",
}


class OpenSshConnection(SshConnection):
    def __init__(self, host: HostConfig) -> None:
        if not shutil.which("ssh"):
            raise UsageError(f"{host.name}: there is no ssh program here; install OpenSSH, or pass --ssh paramiko")
        self._host = host
        self._process = SocketProcess([*_ssh_argv(host), "--", host.name, REMOTE_COMMAND])
        self.stream, self.stderr = self._process.socket, self._process.stderr

    def login_error(self) -> ClusterbenchError | None:
        output = self.stderr.text()
        if self.stderr.logged_in:
            return None
        for problem, pattern in _HOST_KEY_ERRORS.items():
            if found := re.search(pattern, output):
                hops = (hop for hop in self._host.route() if lookup_name(hop) == found[1])
                return host_key_error(next(hops, self._host), problem)
        name, command = self._host.name, self._host.ssh_command()
        if found := re.search(_LOGIN_REFUSED, output):
            return ClusterbenchError(
                f"{name}: the login was refused ({last_lines(found[0])}); check the user and key with `{command}`"
            )
        if self._process.exit_status != _SSH_FAILED:
            return None
        return HostUnreachable(
            f"{name}: cannot connect ({last_lines(output)}); check the name and network with `{command}`"
        )

    def close(self) -> None:
        self._process.close(logged_in=self.stderr.logged_in)


def _ssh_argv(host: HostConfig) -> list[str]:
    options = {
        "StrictHostKeyChecking": "yes",
        "LogLevel": "INFO",
        "ClearAllForwardings": "yes",
        "PermitLocalCommand": "no",
        "Port": host["Port"],
        "ConnectTimeout": host["ConnectTimeout"] if host.enabled("ConnectTimeout") else CONNECT_SECONDS,
        "ServerAliveInterval": KEEPALIVE_SECONDS,
    }
    if host.enabled("RemoteCommand"):  # An old ssh would reject the keyword, so it is not always passed.
        options["RemoteCommand"] = "none"
    if not host.enabled("ControlPersist"):  # If we were the master, our exit would end the user's other logins.
        options["ControlMaster"] = "no"
    if jump := host.jump:
        # ProxyJump would not apply these options to the jump host, so a ProxyCommand takes its place.
        forward = [*_ssh_argv(jump), "-W", f"[{host['HostName']}]:{host['Port']}", "--", jump.name]
        options["ProxyCommand"] = shlex.join(forward).replace("%", "%%")
        if host.enabled("ControlPath"):  # Without ProxyJump, %C would expand to a different socket.
            options["ControlPath"] = f'"{host["ControlPath"]}"'
    config = ["-F", str(host.file)] if host.file else []
    return ["ssh", "-T", "-a", "-x", *config, *(f"-o{keyword}={value}" for keyword, value in options.items())]
