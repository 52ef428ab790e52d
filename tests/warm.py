"""The command, forked from a process that has imported it already. Imports are most of what a small run costs."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(["tests.preloaded"])


class WarmCommand:
    """Enough of `subprocess.Popen` to wait for it."""

    def __init__(self, arguments, cwd, env):
        self._output = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        self._process = SERVER.Process(target=_run, args=(arguments, cwd, env, self._output.name))
        self._process.start()

    def communicate(self):
        try:
            self._process.join()
        finally:
            self._process.kill()  # if the test has timed out
        self.returncode = self._process.exitcode
        with self._output:
            return self._output.read(), None


def _run(arguments, cwd, env, output):
    from clusterbench.cli.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    with Path(output).open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["clusterbench", *arguments]
    main()
