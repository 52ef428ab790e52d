"""Someone who follows the manual: saves its configs, types its commands, and compares the output."""

import re
import shutil
import subprocess
import sys

import pytest

from clusterbench.cli.main import main
from tests.lab import ROOT

# A number with its unit's prefix, or a list of nodes. They differ from run to run.
VARYING = r"node\[[\d,-]+\]|node\d+|[-+]?\d[\da-f,.]*( [mµ](?=s\b))?"


def shape(line):
    """A line of output, without what differs between two runs."""
    return "".join(re.sub("─+", "─", re.sub(VARYING, "0", line)).split())


class User:
    """They work in `folder`, where `/nfs` lies too. With a `lab`, they reach `/nfs` over SSH, as from a laptop."""

    def __init__(self, folder, lab, fixture):
        self.folder, self.lab, self.fixture = folder, lab, fixture
        self.capture, self.monkeypatch = fixture("capfd"), fixture("monkeypatch")
        self.nfs = f"login:{folder}" if lab else f"{folder}/nfs"
        self.edits, self.statuses = {}, [{0}]
        folder.mkdir(exist_ok=True)
        self.monkeypatch.chdir(folder)
        self.monkeypatch.setenv("PYTHONPATH", str(ROOT))
        self.monkeypatch.delenv("COLUMNS", raising=False)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def copy(self, *examples):
        for name in examples:
            shutil.copy(ROOT / "configs" / name, self.folder)

    def follow(self, blocks, left_out):
        """A config whose first line names a file is saved for the commands after it. Any other is deployed."""
        everything = "".join(block.text for block in blocks)
        assert all(old in everything for old in self.edits), "an edit is out of date"
        for language, text in blocks:
            for old, new in self.edits.items():
                text = text.replace(old, new)
            if language == "yaml" and (name := re.match(r"# (\S+\.yaml)\n", text)):
                assert f" {name[1]} " in everything, f"no command uses {name[1]}"
                self.write(name[1], text)
            elif language == "yaml":
                self.write("config.yaml", text)
                self.type("clusterbench deploy config.yaml /nfs/run1 --fresh")
            elif language == "python":
                subprocess.run([sys.executable, "-c", text], check=True)
            elif language == "sh":
                for line in text.splitlines():
                    if not line.startswith(left_out):
                        self.type(line)
            elif language == "console":
                for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                    self._compare(shown, self.type(command))
            else:
                pytest.fail(f"nothing runs a block of the language {language!r}; if it is no code, mark it as `text`")

    def type(self, line):
        """Run a line of shell, and return its output."""
        line = re.sub(r"(\w+@)?(login:)?/nfs\b", self.nfs, line)
        if not line.startswith("clusterbench "):
            return self.lab.run("bash", "-ec", line, cwd=self.folder) if self.lab else self._bash(line)
        _, *arguments = self._bash(f"printf '%s\\0' {line}").split("\0")[:-1]
        status, output = self._clusterbench(*arguments, *self._flags(arguments))
        allowed = self.statuses.pop(0) if len(self.statuses) > 1 else self.statuses[0]
        assert status in allowed, f"{line}\nexit status {status}\n{output}"
        return output.replace(str(self.folder), "/nfs")

    def _bash(self, line):
        return subprocess.check_output(["bash", "-euc", line], text=True)

    def _flags(self, arguments):
        """The cluster is in nobody's ~/.ssh/config, and this machine may have `sbatch` without being part of one."""
        if self.lab:
            is_remote = any(word.startswith("login:") for word in arguments)
            return ["--ssh-config", str(self.lab.ssh_config)] if is_remote else []
        deploys = arguments[0] in ("deploy", "bisect") or arguments[0].endswith(".yaml")
        return ["--cluster-backend=local"] if deploys else []

    def _clusterbench(self, *arguments):
        """In this process, since the imports would take longer than most runs."""
        self.capture.readouterr()
        with self.monkeypatch.context() as patch, pytest.raises(SystemExit) as end:
            patch.setattr(sys, "argv", ["clusterbench", *arguments])
            patch.setattr("signal.signal", lambda *_: None)  # Ctrl-C stays pytest's
            main()
        printed = self.capture.readouterr()
        return end.value.code or 0, printed.err + printed.out

    def _compare(self, shown, output):
        """Each line that is shown must have been printed. `...` stands for any text."""
        printed = "\n".join(map(shape, output.splitlines()))
        patterns = {
            line: ".*".join(re.escape(shape(part)) for part in line.split("...")) for line in shown.splitlines()
        }
        untrue = [line for line, pattern in patterns.items() if line and not re.search(f"(?m)^{pattern}$", printed)]
        assert not untrue, f"the manual shows {untrue}, but the output is:\n{output}"
