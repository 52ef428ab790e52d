"""What the user's ssh config says about a host."""

import getpass
import os
import re
import shlex
import shutil
import socket
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from clusterbench.errors import UsageError
from clusterbench.node.faults import last_lines

MAX_JUMPS = 10
_OFF = ("", "no", "false", "none")


@dataclass(frozen=True)
class HostConfig:
    name: str  # It is `[user@]host`, as the user wrote it.
    file: Path | None  # None stands for the user's default config.
    options: Mapping[str, list[str]]  # The keywords are in lower case.
    jump: "HostConfig | None"  # This host is reached through that one.

    def __getitem__(self, keyword: str) -> str:
        return self.options.get(keyword.lower(), [""])[0]

    def enabled(self, keyword: str) -> bool:
        return self[keyword].lower() not in _OFF

    def route(self) -> Iterator["HostConfig"]:
        """Yield the jump hosts in the order of connecting, and then this host."""
        if self.jump:
            yield from self.jump.route()
        yield self

    def expand(self, text: str) -> str:
        """Fill in tokens such as %h, which `ssh -G` leaves as they are. paramiko knows only some of them."""
        tokens = {
            "%": "%",
            "d": os.path.expanduser("~"),
            "h": self["HostName"],
            "i": str(os.getuid()),
            "k": self["HostKeyAlias"] or self.name.rpartition("@")[2],
            "L": socket.gethostname().partition(".")[0],
            "l": socket.gethostname(),
            "n": self.name.rpartition("@")[2],
            "p": self["Port"],
            "r": self["User"],
            "u": getpass.getuser() if "%u" in text else "",
        }
        return re.sub("%(.)", lambda match: tokens.get(match[1], match[0]), text)

    def path(self, text: str) -> Path:
        return Path(os.path.expanduser(os.path.expandvars(self.expand(text))))

    def identity_files(self) -> list[Path]:
        return [self.path(text) for text in self.options.get("identityfile", []) if text != "none"]

    def known_hosts_files(self) -> list[Path]:
        # `ssh -G` joins the paths with spaces, and a path may hold spaces too.
        lists = (self["UserKnownHostsFile"], self["GlobalKnownHostsFile"])
        return [self.path(text) for paths in lists for text in re.split(" +(?=[/~%])", paths) if text not in _OFF]

    def ssh_command(self) -> str:
        """The command with which the user would log in by hand."""
        config = ["-F", str(self.file)] if self.file else []
        port = ["-p", self["Port"]] if self["Port"] != "22" else []
        return shlex.join(["ssh", *config, *port, self.name])


def check_name(name: str) -> None:
    """Refuse a name that ssh would read as an option, or that a ProxyCommand's shell would run as code."""
    if not re.fullmatch(r"(\w[\w.@+-]*@)?[\w:][\w.:+%-]*", name):
        raise UsageError(f"{name!r} is not a host name; write [user@]host, or an alias from your ssh config")


def resolve(name: str, config: Path | None, port: int | None = None, jumps: str = "", depth: int = 0) -> HostConfig:
    check_name(name)
    if depth > MAX_JUMPS:
        raise UsageError(f"{name}: its jump hosts lead in a circle; check ProxyJump in your ssh config")
    if config and not config.exists():
        raise UsageError(f"{config}: no such ssh config file")
    options = _read_with_ssh(name, config, port) if shutil.which("ssh") else _read_with_paramiko(name, config, port)
    jumps = jumps or options.get("proxyjump", ["none"])[0]
    if jumps.lower() == "none":
        return HostConfig(name, config, options, None)
    earlier, _, last = jumps.rpartition(",")
    try:
        address = urlsplit(f"//{last.removeprefix('ssh://')}")
        jump_name, jump_port = re.sub(r":\d+$|[\[\]]", "", address.netloc), address.port
    except ValueError:
        raise UsageError(f"{name}: bad ProxyJump {last!r}; write [user@]host[:port]") from None
    return HostConfig(name, config, options, resolve(jump_name, config, jump_port, earlier, depth + 1))


def _read_with_ssh(name: str, config: Path | None, port: int | None) -> dict[str, list[str]]:
    argv = ["ssh", "-G", *(["-F", str(config)] if config else []), *(["-p", str(port)] if port else []), "--", name]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="surrogateescape")
    if done.returncode:
        raise UsageError(f"{name}: ssh cannot read its config ({last_lines(done.stderr)}); correct it")
    options = defaultdict(list)
    for line in done.stdout.splitlines():
        keyword, _, value = line.partition(" ")
        options[keyword].append(value)
    return dict(options)


def _read_with_paramiko(name: str, config: Path | None, port: int | None) -> dict[str, list[str]]:
    """Read the config on a machine that has no ssh program."""
    import paramiko  # It is slow to import, and most commands never need it.

    file = config or Path.home() / ".ssh/config"
    text = file.read_text() if file.exists() else ""
    # paramiko skips Include and misreads Match, which could lead to the wrong host.
    if found := re.search(r"^\s*(Include|Match)\b", text, re.IGNORECASE | re.MULTILINE):
        raise UsageError(f"{file}: only the ssh program can follow {found[1]}; install OpenSSH, or use a plainer file")
    user, _, host = name.rpartition("@")
    try:
        configured = paramiko.SSHConfig.from_text(text).lookup(host)
    except paramiko.SSHException as error:
        raise UsageError(f"{file}: {error}; correct it") from None
    options = {
        "port": "22",
        "identityfile": [f"~/.ssh/id_{kind}" for kind in ("rsa", "ecdsa", "ed25519")],
        "userknownhostsfile": "~/.ssh/known_hosts",
        "globalknownhostsfile": "/etc/ssh/ssh_known_hosts",
        **dict.fromkeys(("pubkeyauthentication", "kbdinteractiveauthentication", "passwordauthentication"), "yes"),
        **{keyword: value for keyword, value in configured.items() if value},
        **({"port": str(port)} if port else {}),
        "user": user or configured.get("user") or getpass.getuser(),
    }
    return {keyword: [value] if isinstance(value, str) else list(value) for keyword, value in options.items()}
