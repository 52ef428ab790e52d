"""Proving to a server who we are: the agent, key files, then prompts."""

import contextlib
import getpass
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from queue import SimpleQueue

import paramiko

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts.ssh.connection import NeedsOpenSsh
from clusterbench.hosts.ssh.ssh_config import HostConfig

_KEYWORDS = {
    "publickey": "PubkeyAuthentication",
    "keyboard-interactive": "KbdInteractiveAuthentication",
    "password": "PasswordAuthentication",
}
_unlocked: dict[Path, paramiko.PKey] = {}  # so that reconnecting needs no passphrase


def log_in(transport: paramiko.Transport, settings: HostConfig) -> None:
    with contextlib.ExitStack() as stack:
        _Login(transport, settings, stack).run()


class _Login:
    def __init__(self, transport: paramiko.Transport, settings: HostConfig, stack: contextlib.ExitStack) -> None:
        self._transport = transport
        self._settings = settings
        self._user = settings["User"]
        self._stack = stack
        self._can_ask = not settings.enabled("BatchMode") and _has_terminal()
        self._tries = int(settings["NumberOfPasswordPrompts"] or 3) if self._can_ask else 0
        self._unusable = ""  # a key that only ssh could have offered

    def run(self) -> None:
        offered: Sequence[str] = []
        try:
            self._transport.auth_none(self._user)
        except paramiko.BadAuthenticationType as error:
            offered = error.allowed_types
        if "gssapi-with-mic" in offered and self._settings.enabled("GSSAPIAuthentication"):
            raise NeedsOpenSsh(self._settings.name, "Kerberos (GSSAPI)")
        attempts = {"publickey": self._keys(), "keyboard-interactive": self._dialogues(), "password": self._passwords()}
        order = (self._settings["PreferredAuthentications"] or ",".join(attempts)).split(",")
        usable = [method for method in order if method in attempts and self._settings.enabled(_KEYWORDS[method])]
        while not self._transport.is_authenticated():
            # Each attempt yields the methods that the server still wants, which is how a second factor is asked for.
            remaining = next((result for method in usable if method in offered for result in attempts[method]), None)
            if remaining is None:
                raise self._refusal(offered)
            offered = remaining or offered

    def _refusal(self, offered: Sequence[str]) -> ClusterbenchError:
        hint = "" if self._can_ask else "; nothing can be asked for without a terminal or under BatchMode"
        return ClusterbenchError(
            f"{self._settings.name}: the login was refused (as {self._user}, it accepts {', '.join(offered)}{hint});"
            f" check the user and key with `{self._settings.ssh_command()}`, and if that works, pass --ssh openssh"
        )

    @contextlib.contextmanager
    def _may_be_refused(self) -> Iterator[None]:
        try:
            yield
        except paramiko.SSHException as error:
            if not self._transport.is_active() or "timeout" in str(error):
                raise

    def _keys(self) -> Iterator[list[str]]:
        for key in self._candidate_keys():
            remaining = []
            with self._may_be_refused():
                remaining = self._transport.auth_publickey(self._user, key)
            yield remaining
        if self._unusable:
            raise NeedsOpenSsh(self._settings.name, self._unusable)

    def _candidate_keys(self) -> Iterator[paramiko.PKey]:
        """The config's own keys come first, since a server allows few tries; those that need a passphrase last."""
        in_agent = self._agent_keys()
        locked = []
        for file in self._settings.identity_files():
            if key := in_agent.pop(_public_half(file), None) or _unlocked.get(file):
                yield key
            elif os.access(file, os.R_OK) and file.suffix != ".pub":
                try:
                    yield paramiko.PKey.from_path(file)
                except (TypeError, paramiko.PasswordRequiredException):
                    locked.append(file)
                except Exception:  # each format fails in its own way
                    self._unusable = f"the key {file}"
        if not self._settings.enabled("IdentitiesOnly"):
            yield from in_agent.values()
        yield from filter(None, map(self._unlock, locked))

    def _agent_keys(self) -> dict[str, paramiko.PKey]:
        if self._settings["IdentityAgent"] == "none":
            return {}
        try:
            keys = self._stack.enter_context(contextlib.closing(paramiko.Agent())).get_keys()
        except (paramiko.SSHException, OSError, ValueError):
            self._unusable = "the agent"
            return {}
        plain = [key for key in keys if not key.name.startswith("sk-") and "-cert-" not in key.name]
        if len(plain) < len(keys):
            self._unusable = "the agent's certificate or security key"
        return {key.get_base64(): key for key in plain}

    def _unlock(self, file: Path) -> paramiko.PKey | None:
        for _ in range(self._tries):
            if not (passphrase := _ask(f"Passphrase for {file} (empty to skip it): ")):
                break
            with contextlib.suppress(ValueError, paramiko.SSHException):
                return _unlocked.setdefault(file, paramiko.PKey.from_path(file, passphrase.encode()))  # type: ignore[arg-type]
        return None

    def _passwords(self) -> Iterator[list[str]]:
        for _ in range(self._tries):
            password, remaining = _ask(f"{self._user}@{self._settings['HostName']}'s password: "), []
            with self._may_be_refused():
                remaining = self._transport.auth_password(self._user, password, fallback=False)
            yield remaining

    def _dialogues(self) -> Iterator[list[str]]:
        for _ in range(self._tries):
            remaining = []
            with self._may_be_refused():
                remaining = self._dialogue()
            yield remaining

    def _dialogue(self) -> list[str]:
        """paramiko asks from its own thread, where Ctrl-C would leave the terminal mute. So ask from this one."""
        events: SimpleQueue[tuple[str, Sequence[tuple[str, bool]]] | list[str] | Exception] = SimpleQueue()
        answers: SimpleQueue[list[str]] = SimpleQueue()

        def relay(title: str, instructions: str, prompts: Sequence[tuple[str, bool]]) -> list[str]:
            events.put((f"{title}\n{instructions}".strip(), prompts))
            return answers.get()

        def converse() -> None:
            try:
                events.put(self._transport.auth_interactive(self._user, relay))
            except Exception as error:
                events.put(error)

        threading.Thread(target=converse, daemon=True).start()
        while isinstance(event := events.get(), tuple):
            given = []
            try:
                if event[0]:
                    with open("/dev/tty", "w") as terminal:
                        print(_printable(event[0]), file=terminal)
                given = [_ask(f"({self._settings.name}) {prompt}", echo) for prompt, echo in event[1]]
            finally:
                answers.put(given)
        if isinstance(event, Exception):
            raise event
        return event


def _public_half(file: Path) -> str:
    try:
        return Path(file if file.suffix == ".pub" else f"{file}.pub").read_text().split()[1]
    except (OSError, IndexError, ValueError):
        return ""


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
    except OSError:
        return False
    return True


def _printable(text: str) -> str:
    return "".join(character for character in text if character.isprintable() or character == "\n")


def _ask(prompt: str, echo: bool = False) -> str:
    if not echo:
        return getpass.getpass(_printable(prompt))
    with open("/dev/tty", "w") as screen, open("/dev/tty") as keyboard:
        print(_printable(prompt), end="", file=screen, flush=True)
        return keyboard.readline().rstrip("\n")
