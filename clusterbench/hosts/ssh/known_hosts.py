"""Which host keys the user trusts. paramiko's own reader knows no wildcards, revocations or authorities."""

import base64
import contextlib
import fnmatch
import hmac
import shlex
from collections.abc import Iterator
from typing import Literal, NamedTuple

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts.ssh.ssh_config import HostConfig

HostKeyProblem = Literal["unknown", "changed", "revoked"]


class KnownHostKey(NamedTuple):
    marker: str  # empty, @revoked or @cert-authority
    key_type: str
    key: str  # base64


def known_name(settings: HostConfig) -> str:
    """The host's name in known_hosts."""
    host, port = settings["HostName"], settings["Port"]
    return (settings["HostKeyAlias"] or (host if port == "22" else f"[{host}]:{port}")).lower()


def entries(settings: HostConfig) -> list[KnownHostKey]:
    found = list(_entries(settings, known_name(settings)))
    if not settings["HostKeyAlias"] and all(entry.marker == "@revoked" for entry in found):
        found += _entries(settings, settings["HostName"].lower())  # as ssh does: try again without the port
    return found


def problem_with(key: str, known: list[KnownHostKey]) -> HostKeyProblem | None:
    if any(entry.key == key for entry in known if entry.marker == "@revoked"):
        return "revoked"
    trusted = [entry.key for entry in known if not entry.marker]
    if key in trusted:
        return None
    return "changed" if trusted else "unknown"


def refusal(settings: HostConfig, problem: HostKeyProblem) -> ClusterbenchError:
    files = settings.known_hosts_files()
    forget = shlex.join(["ssh-keygen", "-R", known_name(settings), *(["-f", str(files[0])] if files else [])])
    advice = {
        "unknown": f"is unknown; run `{settings.ssh_command()}` once, and check the fingerprint with the site",
        "changed": "has changed, so this may be another machine; ask the site for the new fingerprint,"
        f" and only then run `{forget}` and `{settings.ssh_command()}`",
        "revoked": "is revoked; do not log in, and tell the site",
    }
    return ClusterbenchError(f"{settings.name}: its host key {advice[problem]}")


def _entries(settings: HostConfig, name: str) -> Iterator[KnownHostKey]:
    for file in settings.known_hosts_files():
        with contextlib.suppress(OSError):
            for fields in map(str.split, file.read_text(errors="replace").splitlines()):
                marker = fields.pop(0) if fields and fields[0].startswith("@") else ""
                if len(fields) >= 3 and not fields[0].startswith("#") and _matches(name, fields[0]):
                    yield KnownHostKey(marker, fields[1], fields[2])


def _matches(name: str, patterns: str) -> bool:
    if patterns.startswith("|1|"):
        try:
            salt, digest = map(base64.b64decode, patterns[3:].split("|"))
        except ValueError:
            return False
        return hmac.digest(salt, name.encode(), "sha1") == digest
    matching = [
        pattern
        for pattern in patterns.lower().split(",")
        if fnmatch.fnmatchcase(name, pattern.removeprefix("!").replace("[", "[[]"))
    ]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)
