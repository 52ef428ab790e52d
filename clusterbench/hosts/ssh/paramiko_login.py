"""Logging in through paramiko, with the agent, key files, passwords and second factors.

paramiko's `SSHClient` would echo a second factor on the screen, and its `AuthStrategy` stops after the first factor.
"""

import contextlib
import getpass
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat
from pathlib import Path
from queue import SimpleQueue

import paramiko
from paramiko.pkey import PublicBlob

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts.ssh.ssh_config import HostConfig
from clusterbench.wording import printable_lines

USE_OPENSSH = "install OpenSSH if it is missing, and pass --ssh openssh"
_METHOD_KEYWORDS = {
    "publickey": "PubkeyAuthentication",
    "keyboard-interactive": "KbdInteractiveAuthentication",
    "password": "PasswordAuthentication",
}
_decrypted_keys: dict[Path, paramiko.PKey] = {}  # They are kept so that reconnecting needs no passphrase.


class Authenticator:
    def __init__(self, transport: paramiko.Transport, host: HostConfig) -> None:
        self._transport = transport
        self._host = host
        self._user = host["User"]
        self._can_prompt = not host.enabled("BatchMode") and _has_terminal()
        self._max_prompts = int(host["NumberOfPasswordPrompts"] or 3) if self._can_prompt else 0
        self._agent: paramiko.Agent | None = None

    def log_in(self) -> None:
        accepted: Sequence[str] = []
        try:
            self._transport.auth_none(self._user)  # The server's refusal lists the methods that it accepts.
        except paramiko.BadAuthenticationType as error:
            accepted = error.allowed_types
        attempts: dict[str, Iterator[Callable[[], list[str]]]] = {
            "publickey": (partial(self._transport.auth_publickey, self._user, key) for key in self._keys()),
            "keyboard-interactive": repeat(self._try_keyboard_interactive, self._max_prompts),
            "password": repeat(self._try_password, self._max_prompts),
        }
        preferred = (self._host["PreferredAuthentications"] or ",".join(attempts)).split(",")
        methods = [name for name in preferred if name in attempts and self._host.enabled(_METHOD_KEYWORDS[name])]
        while not self._transport.is_authenticated():
            attempt = next((attempt for name in methods if name in accepted for attempt in attempts[name]), None)
            if attempt is None:
                raise self._refused_error(accepted)
            try:
                accepted = attempt() or accepted  # A server that wants a second factor answers with its methods.
            except paramiko.SSHException as error:
                # paramiko raises the same class for a wrong secret, a lost connection and a timeout.
                if not self._transport.is_active() or "timeout" in str(error):
                    raise

    def close(self) -> None:
        if self._agent:
            self._agent.close()

    def _refused_error(self, accepted: Sequence[str]) -> ClusterbenchError:
        hint = "" if self._can_prompt else "; nothing can be asked for without a terminal or under BatchMode"
        return ClusterbenchError(
            f"{self._host.name}: the login was refused (as {self._user}, it accepts {', '.join(accepted)}{hint});"
            f" check the user and key with `{self._host.ssh_command()}`. paramiko cannot use Kerberos, certificates,"
            f" security keys or some key formats; for those, {USE_OPENSSH}"
        )

    def _keys(self) -> Iterator[paramiko.PKey]:
        """The config's own keys come first, since a server allows few tries. Those that need a passphrase come last."""
        in_agent = self._agent_keys()
        encrypted = []
        for file in self._host.identity_files():
            if key := in_agent.pop(_public_key(file), None) or _decrypted_keys.get(file):
                yield key
            elif os.access(file, os.R_OK) and file.suffix != ".pub":
                try:
                    yield paramiko.PKey.from_path(file)
                except (TypeError, paramiko.PasswordRequiredException):
                    encrypted.append(file)
                except Exception:  # Each key format that paramiko cannot read fails with a different class.
                    continue
        if not self._host.enabled("IdentitiesOnly"):
            yield from in_agent.values()
        yield from filter(None, map(self._decrypt, encrypted))

    def _agent_keys(self) -> dict[bytes, paramiko.PKey]:
        if self._host["IdentityAgent"] == "none":
            return {}
        try:
            self._agent = paramiko.Agent()
        except (paramiko.SSHException, OSError, ValueError):
            return {}
        keys = self._agent.get_keys()
        return {key.asbytes(): key for key in keys if not key.name.startswith("sk-") and "-cert-" not in key.name}

    def _decrypt(self, file: Path) -> paramiko.PKey | None:
        for _ in range(self._max_prompts):
            if not (passphrase := _prompt(f"Passphrase for {file} (empty to skip it): ")):
                break
            with contextlib.suppress(ValueError, paramiko.SSHException):
                _decrypted_keys[file] = paramiko.PKey.from_path(file, passphrase.encode())  # type: ignore[arg-type]
                return _decrypted_keys[file]
        return None

    def _try_password(self) -> list[str]:
        password = _prompt(f"{self._user}@{self._host['HostName']}'s password: ")
        return self._transport.auth_password(self._user, password, fallback=False)

    def _try_keyboard_interactive(self) -> list[str]:
        """Prompt from this thread. Ctrl-C cannot end a prompt in paramiko's own, and would leave echo turned off."""
        questions: SimpleQueue[tuple[str, Sequence[tuple[str, bool]]] | None] = SimpleQueue()
        answers: SimpleQueue[list[str]] = SimpleQueue()

        def relay(title: str, instructions: str, prompts: Sequence[tuple[str, bool]]) -> list[str]:
            questions.put((f"{title}\n{instructions}".replace("\r\n", "\n").strip(), prompts))
            return answers.get()

        attempt = ThreadPoolExecutor().submit(self._transport.auth_interactive, self._user, relay)
        attempt.add_done_callback(lambda _: questions.put(None))
        for heading, prompts in iter(questions.get, None):
            typed = []
            try:
                if heading:
                    Path("/dev/tty").write_text(f"{printable_lines(heading)}\n")
                typed = [_prompt(f"({self._host.name}) {text}", echo) for text, echo in prompts]
            finally:
                answers.put(typed)  # paramiko's thread waits for an answer, even after Ctrl-C.
        return attempt.result()


def _public_key(file: Path) -> bytes:
    try:
        return PublicBlob.from_file(str(file) if file.suffix == ".pub" else f"{file}.pub").key_blob
    except (OSError, ValueError):
        return b""


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
    except OSError:
        return False
    return True


def _prompt(text: str, echo: bool = False) -> str:
    if not echo:
        return getpass.getpass(printable_lines(text))
    Path("/dev/tty").write_text(printable_lines(text))
    with open("/dev/tty") as terminal:
        return terminal.readline().rstrip("\n")
