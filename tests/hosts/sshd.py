"""Accounts, further sshd instances and a breakable network, all on the test cluster's login host."""

import contextlib
import itertools
import os
import socket
import subprocess
import threading
from pathlib import Path

from clusterbench.hosts import operations
from clusterbench.progress import Progress
from tests.lab import UID, wait_until

CLIENTS = ["paramiko", "openssh"]
PASSWORD = "open sesame"
_numbers = itertools.count(2200)


def make_key(path, passphrase="", kind="ed25519"):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", "test", "-f", path], check=True)
    return path


def public(key):
    return Path(f"{key}.pub").read_text().strip()


def hostname(host):
    return host.call(operations.run, ["hostname"])[1].strip()


class RecordedProgress(Progress):
    def __init__(self, on_update=lambda done: None):
        self.lines, self.updates, self.on_update = [], [], on_update

    def say(self, message):
        self.lines.append(message)

    def update(self, activity, done, total, unit=""):
        self.updates.append((done, total))
        self.on_update(done)


class Site:
    """Writes ssh configs that name every file and agent, so that nothing of this machine's own is used."""

    def __init__(self, lab, folder, stack):
        self.lab, self.folder, self.stack = lab, folder, stack
        self.address = f"{lab.network}.10"
        self.host_key, self.user_key = lab.directory / "conf/host_key", lab.directory / "conf/user_key"
        self.known_hosts = folder / "known hosts"
        self.known_hosts.write_text(f"* {public(self.host_key)}\n")

    def config(self, before="", **options):
        """The host `login`, with these options; `before` holds other hosts."""
        defaults = {
            "HostName": self.address,
            "User": "labuser",
            "IdentityFile": self.user_key,
            "UserKnownHostsFile": f'"{self.known_hosts}"',
            "GlobalKnownHostsFile": "/dev/null",
        }
        lines = [before, "Host login", *(f"{key} {value}" for key, value in options.items()), "Host *"]
        lines += [f"{key} {value}" for key, value in defaults.items() if key != "IdentityFile" or key not in options]
        path = self.folder / f"config{next(_numbers)}"
        path.write_text("\n".join(lines) + "\n")
        return path

    def account(self, shell="/bin/bash", files=None):
        """A new user, who shares the lab user's number and so its folders."""
        name, home = f"user{next(_numbers)}", self.lab.folder()
        for file, text in (files or {}).items():
            (home / file).write_text(text)
        hashed = subprocess.check_output(["openssl", "passwd", "-6", PASSWORD], text=True).strip()
        self._write_as_root("/etc/passwd", f"{name}:{hashed}:{UID}:{UID}::{home}:{shell}", ">>")
        return name

    def sshd(self, **options):
        """Start one, and return its port."""
        port, folder = next(_numbers), self.lab.folder()
        options = {
            "Port": port,
            "HostKey": self.host_key,
            "AuthorizedKeysFile": f"{self.user_key}.pub",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "StrictModes": "no",
            "PidFile": folder / "pid",
            **options,
        }
        if "UsePAM" in options:
            rules = "auth required pam_unix.so nodelay\naccount required pam_permit.so\nsession required pam_permit.so"
            self._write_as_root("/etc/pam.d/sshd", rules, ">")
        values = {key: value if isinstance(value, list) else [value] for key, value in options.items()}
        (folder / "config").write_text("".join(f"{key} {value}\n" for key in values for value in values[key]))
        self.lab.run("/usr/sbin/sshd", "-f", folder / "config", "-E", folder / "log", root=True)
        pid = wait_until(lambda: (folder / "pid").exists() and (folder / "pid").read_text().strip())
        self.stack.callback(self.lab.run, "kill", pid, root=True)
        return port

    def agent(self, *keys):
        """Start one that holds these keys, and return its socket."""
        path = self.lab.folder() / "agent"
        process = self.stack.enter_context(subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.PIPE))
        self.stack.callback(process.terminate)
        process.stdout.readline()
        subprocess.run(["ssh-add", "-q", *keys], env={**os.environ, "SSH_AUTH_SOCK": str(path)}, check=True)
        return str(path)

    def relay(self, port=22):
        return self.stack.enter_context(contextlib.closing(Relay((self.address, port))))

    def _write_as_root(self, path, text, redirection):
        self.lab.run("sh", "-c", f'printf "%s\\n" "$1" {redirection} "$2"', "sh", text, path, root=True)


class Relay:
    """The network between a laptop and the login host."""

    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets, self._silent = [], []
        self.options = {"HostName": "127.0.0.1", "Port": self._listener.getsockname()[1]}
        self.gate = "Host gate\nHostName {HostName}\nPort {Port}".format(**self.options)
        self.connections = 0
        self.refusals = 0  # how many of the next connections to hang up on
        self.carried = {"up": 0, "down": 0}
        self.cut_at = {}  # cut once, when this many bytes have gone in a direction
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for end in list(self._sockets):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def silence(self):
        """The present connections stay open, but carry nothing more."""
        self._silent = list(self._sockets)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self.cut()
        for end in (self._listener, *self._sockets):
            end.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                if self.refusals:
                    self.refusals -= 1
                    near.close()
                    continue
                far = socket.create_connection(self._target)
                self.connections += 1
                self._sockets += [near, far]
                for arguments in ((near, far, "up"), (far, near, "down")):
                    arguments[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=arguments, daemon=True).start()

    def _carry(self, source, sink, direction):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if source in self._silent:
                    return
                self.carried[direction] += len(data)
                sink.sendall(data)
                if self.carried[direction] >= self.cut_at.get(direction, float("inf")):
                    del self.cut_at[direction]
                    self.cut()
            sink.shutdown(socket.SHUT_WR)
