"""The SSH host, which chooses a client, and connects again when the connection drops."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from clusterbench.errors import ConnectionLost
from clusterbench.hosts import operations
from clusterbench.hosts.host import P, T
from clusterbench.hosts.ssh.connection import HostUnreachable
from clusterbench.hosts.ssh.openssh_client import OpenSshConnection
from clusterbench.hosts.ssh.rpc import ConnectionDropped, RpcSession
from clusterbench.hosts.ssh.ssh_config import check_name, resolve
from clusterbench.hosts.ssh.transfers import ResumableUpload, download
from clusterbench.progress import SILENT, Progress

RECONNECT_PAUSES = (0, 1, 2, 4, 8, 15, *[30] * 9)  # These seconds add up to five minutes.
TRIES = 5  # There is a limit because the call itself may be what ends the connection.
UPLOAD_TRIES = 50  # An upload gets more, since each try goes on where the last one stopped.


class SshHost:
    """Connects on first use. The default `client` is the ssh program where it is installed, else paramiko."""

    def __init__(
        self,
        name: str,
        *,
        config: Path | None = None,
        client: Literal["paramiko", "openssh"] | None = None,
        progress: Progress = SILENT,
    ) -> None:
        check_name(name)
        self.name = name
        self.client = client or ("openssh" if shutil.which("ssh") else "paramiko")
        self._config = config and config.absolute()
        self.flags: Sequence[str] = [
            f"--{flag}={value}" for flag, value in [("ssh-config", self._config), ("ssh", client)] if value
        ]
        self._progress = progress
        self._session: RpcSession | None = None

    def call(self, operation: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        if operation.__name__ not in operations.UNREPEATABLE:
            return self._retry(lambda session: session.call(operation, *args, **kwargs))
        # A harmless call goes first, so that a dead connection is replaced before the real one is sent.
        self.call(operations.read, [])
        try:
            return self._connected().call(operation, *args, **kwargs)
        except ConnectionDropped:
            raise ConnectionLost(
                f"{self.name}: the connection dropped during a command, which may or may not have run;"
                " look with `clusterbench status`"
            ) from None

    def upload(self, source: Path, destination: str, progress: Progress) -> None:
        self._retry(ResumableUpload(source, destination, progress).run, UPLOAD_TRIES)

    @contextlib.contextmanager
    def mirror(self, folder: str, parts: Sequence[str], only: Sequence[str] = ("*",)) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="clusterbench-") as temporary:

            def fetch(session: RpcSession) -> Path:
                target = Path(temporary, "mirror")
                shutil.rmtree(target, ignore_errors=True)
                target.mkdir()
                download(session, folder, parts, only, target, self._progress)
                return target

            yield self._retry(fetch)

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None

    def _retry(self, work: Callable[[RpcSession], T], tries: int = TRIES) -> T:
        for _ in range(tries):
            with contextlib.suppress(ConnectionDropped):
                return work(self._connected())
        raise HostUnreachable(
            f"{self.name}: the connection dropped {tries} times in a row; check the network and your limits on"
            " the login node, then repeat the command"
        )

    def _connected(self) -> RpcSession:
        if not self._session:
            self._session = self._connect()
        elif not self._session.alive:
            self._session.close()
            self._session = self._reconnect()
        return self._session

    def _reconnect(self) -> RpcSession:
        self._progress.say(f"Lost the connection to {self.name}; reconnecting.")
        for pause in RECONNECT_PAUSES:
            time.sleep(pause)
            try:
                session = self._connect()
            except HostUnreachable as error:  # A refused login is not repeated: that could lock the account.
                reason = error
            else:
                self._progress.say(f"Connected to {self.name} again.")
                return session
        raise HostUnreachable(
            f"{reason}\nGave up reconnecting. Submitted jobs go on; `clusterbench run` follows them again."
        )

    def _connect(self) -> RpcSession:
        host = resolve(self.name, self._config)
        if self.client == "openssh":
            return RpcSession(self.name, OpenSshConnection(host))
        from clusterbench.hosts.ssh.paramiko_client import ParamikoConnection  # paramiko is slow to import.

        return RpcSession(self.name, ParamikoConnection(host))
