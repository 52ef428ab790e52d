"""Reads known_hosts files. paramiko's own reader knows nothing of wildcards, `@revoked` or `@cert-authority`."""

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
    marker: str  # It is "@revoked", "@cert-authority", or empty for a trusted key.
    key_type: str
    base64: str


def lookup_name(host: HostConfig) -> str:
    """The name under which known_hosts lists this host."""
    address, port = host["HostName"], host["Port"]
    return (host["HostKeyAlias"] or (address if port == "22" else f"[{address}]:{port}")).lower()


def keys_for(host: HostConfig) -> list[KnownHostKey]:
    found = list(_read_keys(host, lookup_name(host)))
    if not host["HostKeyAlias"] and all(entry.marker == "@revoked" for entry in found):
        found += _read_keys(host, host["HostName"].lower())  # ssh also tries the name without its port.
    return found


def problem_with(key: str, known: list[KnownHostKey]) -> HostKeyProblem | None:
    if any(entry.base64 == key for entry in known if entry.marker == "@revoked"):
        return "revoked"
    trusted = [entry.base64 for entry in known if not entry.marker]
    if key in trusted:
        return None
    return "changed" if trusted else "unknown"


def host_key_error(host: HostConfig, problem: HostKeyProblem) -> ClusterbenchError:
    files = host.known_hosts_files()
    forget = shlex.join(["ssh-keygen", "-R", lookup_name(host), *(["-f", str(files[0])] if files else [])])
    advice = {
        "unknown": f"is unknown; run `{host.ssh_command()}` once, and check the fingerprint with the site",
        "changed": "has changed, so this may be another machine; ask the site for the new fingerprint,"
        f" and only then run `{forget}` and `{host.ssh_command()}`",
        "revoked": "is revoked; do not log in, and tell the site",
    }
    return ClusterbenchError(f"{host.name}: its host key {advice[problem]}")


def _read_keys(host: HostConfig, name: str) -> Iterator[KnownHostKey]:
    for file in host.known_hosts_files():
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
