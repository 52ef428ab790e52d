"""A connection that paramiko makes."""

import contextlib
import logging
import socket
import threading

import paramiko
from paramiko.ssh_exception import IncompatiblePeer

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts.ssh import known_hosts
from clusterbench.hosts.ssh.connection import (
    CONNECT_SECONDS,
    KEEPALIVE_SECONDS,
    REMOTE_COMMAND,
    HostUnreachable,
    SshConnection,
    StderrReader,
)
from clusterbench.hosts.ssh.paramiko_login import USE_OPENSSH, Authenticator
from clusterbench.hosts.ssh.process import SocketProcess
from clusterbench.hosts.ssh.ssh_config import HostConfig
from clusterbench.node.faults import last_lines

LOGIN_SECONDS = 180  # The user may have to fetch a phone for the second factor.
WINDOW_BYTES = 8 << 20

# Without a handler, paramiko prints a traceback for each lost connection.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class ParamikoConnection(SshConnection):
    stream: paramiko.Channel

    def __init__(self, host: HostConfig) -> None:
        self._transports: list[paramiko.Transport] = []
        self._proxy: SocketProcess | None = None
        self._logged_in = False
        hop = host
        try:
            for hop in host.route():
                self._connect(hop)
            self._logged_in = True
            self.stream = self._run_command()
        except BaseException as error:
            self.close()
            if isinstance(error, IncompatiblePeer):
                raise _unsupported(hop, "the server's algorithms") from error
            if isinstance(error, OSError | EOFError | paramiko.SSHException):
                reason = last_lines(f"{error}\n{self._proxy.stderr.text() if self._proxy else ''}") or "it hung up"
                raise HostUnreachable(
                    f"{hop.name}: cannot connect ({reason}); check the name and network with `{hop.ssh_command()}`"
                ) from error
            raise
        self.stderr = StderrReader(self._receive_stderr)

    def close(self) -> None:
        # The first hop is closed first. Closing a later one sends data through it, which blocks if the network is down.
        for transport in self._transports:
            with contextlib.suppress(OSError, EOFError, paramiko.SSHException):
                transport.close()
                transport.sock.close()
        if self._proxy:
            self._proxy.close(logged_in=self._logged_in)

    def _run_command(self) -> paramiko.Channel:
        deadline = threading.Timer(LOGIN_SECONDS, self.close)  # exec_command has no timeout of its own.
        deadline.start()
        try:
            channel = self._transports[-1].open_session()
            channel.exec_command(REMOTE_COMMAND)
        finally:
            deadline.cancel()
        return channel

    def _receive_stderr(self, size: int) -> bytes:
        with contextlib.suppress(EOFError, paramiko.SSHException):
            while True:
                with contextlib.suppress(TimeoutError):
                    return self.stream.recv_stderr(size)
        return b""

    def _connect(self, hop: HostConfig) -> None:
        for keyword in ("RevokedHostKeys", "KnownHostsCommand"):  # Either may revoke a key that known_hosts trusts.
            if hop.enabled(keyword):
                raise _unsupported(hop, keyword)
        known = known_hosts.keys_for(hop)
        seconds = int(hop["ConnectTimeout"]) if hop["ConnectTimeout"].isdigit() else 0
        if not seconds:  # A ProxyCommand is given longer, since it may prompt the user.
            seconds = LOGIN_SECONDS if hop.enabled("ProxyCommand") else CONNECT_SECONDS
        transport = paramiko.Transport(self._open_socket(hop, seconds), default_window_size=WINDOW_BYTES)
        self._transports.append(transport)
        transport.banner_timeout = transport.handshake_timeout = seconds
        transport.auth_timeout = LOGIN_SECONDS
        # A server has keys of several types, so ask for one that we can check. GCM is paramiko's fastest cipher.
        types = {key.key_type for key in known if not key.marker}
        offer = transport.get_security_options()
        offer.key_types = sorted(offer.key_types, key=lambda name: ("ssh-rsa" if "rsa" in name else name) not in types)
        offer.ciphers = sorted(offer.ciphers, key=lambda name: "gcm" not in name)
        transport.start_client(timeout=2 * seconds)
        if problem := known_hosts.problem_with(transport.get_remote_server_key().get_base64(), known):
            if problem != "revoked" and any(key.marker == "@cert-authority" for key in known):
                raise _unsupported(hop, "a certificate authority for host keys")
            raise known_hosts.host_key_error(hop, problem)
        with contextlib.closing(Authenticator(transport, hop)) as authenticator:
            authenticator.log_in()
        transport.set_keepalive(KEEPALIVE_SECONDS)

    def _open_socket(self, hop: HostConfig, seconds: int) -> socket.socket | paramiko.Channel:
        address = (hop["HostName"], int(hop["Port"]))
        if self._transports:
            return self._transports[-1].open_channel("direct-tcpip", address, ("127.0.0.1", 0), timeout=seconds)
        if hop.enabled("ProxyCommand"):
            self._proxy = SocketProcess(["/bin/sh", "-c", f"exec {hop.expand(hop['ProxyCommand'])}"])
            return self._proxy.socket
        connection = socket.create_connection(address, seconds)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection


def _unsupported(hop: HostConfig, feature: str) -> ClusterbenchError:
    return ClusterbenchError(f"{hop.name}: paramiko cannot use {feature}; {USE_OPENSSH}")
