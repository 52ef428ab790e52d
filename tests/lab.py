"""A real Slurm cluster on this machine, through scripts/lab."""

import compileall
import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
UID = 4242
PATH = f"/usr/sbin:/usr/bin:/sbin:/bin:{os.environ.get('CLUSTERBENCH_TEST_TOOLS', '/nonexistent')}"
IN_GUEST = "CLUSTERBENCH_TEST_GUEST" in os.environ  # under scripts/guest

MPICH = Path(os.environ.get("CLUSTERBENCH_TEST_HOME", "/opt/clusterbench-test")) / "mpich"
# With these variables, mpicc and mpiexec are MPICH's instead of Open MPI's.
MPICH_ENV = {"PATH": f"{MPICH}/bin:{PATH}", "LD_LIBRARY_PATH": f"{MPICH}/lib", "MPICH_CC": "gcc"}

# The settings of a cluster that differs from the ideal one in every way at once: Lab(1, **SITE).
#
#          CPUs           memory    GRES
#   node1  2              4000 MB   gpu:a100:2, nvme:100
#   node2  2              4000 MB   gpu:a100:2, nvme:100
#   node3  2, on 1 core   4000 MB
#   node4  1              2000 MB
SITE = {
    "cgroups": 1,
    "memory_per_cpu": 200,
    "binding": "none",
    "partitions": "long MaxTime=1-0; short MaxTime=5 MaxNodes=2",
    "modules": 1,
    "cpus": "2 2 2 1",
    "threads": "1 1 2 1",
    "memory": "4000 4000 4000 2000",
    "gpus": "a100:2 a100:2 0",
    "gres": "nvme:100 nvme:100 0",
}


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting after {seconds} s"
        time.sleep(0.1)
    return value


class Lab:
    """Each `number` has its own folder and network, so labs can run side by side."""

    def __init__(self, number=0, **settings):
        network, _, last = os.environ.get("LAB_NET", "10.213.0").rpartition(".")
        number += 2 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
        self.network = f"{network}.{int(last) + number}"
        self.directory = Path(f"{os.environ.get('LAB_DIR', '/tmp/clusterbench-lab')}{number}")
        self.shared = self.directory / "shared"
        self.ssh_config = self.directory / "conf/ssh_config"
        self.docker_host = f"unix://{self.directory}/sockets/docker.sock"
        self.environment = {
            **os.environ,
            **{f"LAB_{name.upper()}": str(value) for name, value in settings.items()},
            "LAB_DIR": str(self.directory),
            "LAB_NET": self.network,
        }

    def __enter__(self):
        self.control("down")
        self.control("up")
        # The lab's user may not be able to read the checkout.
        for folder in ("clusterbench", "configs", "docker"):
            shutil.copytree(ROOT / folder, self.shared / "source" / folder)
        return self

    def __exit__(self, *_):
        self.control("down")

    def control(self, *arguments):
        subprocess.run([ROOT / "scripts/lab", *arguments], env=self.environment, check=True)

    def folder(self):
        """A new folder on the shared file system that belongs to the lab's user."""
        path = Path(tempfile.mkdtemp(dir=self.shared))
        path.chmod(0o755)
        os.chown(path, UID, UID)
        return path

    def start(self, *argv, host="login", cwd=None, env=None, root=False, stdin=subprocess.DEVNULL):
        variables = {"PYTHONPATH": self.shared / "source", "PATH": PATH, **(env or {})}
        command = ["env", *(f"{name}={value}" for name, value in variables.items()), *map(str, argv)]
        return subprocess.Popen(
            [ROOT / "scripts/lab", "root" if root else "run", host, *command],
            env=self.environment,
            cwd=cwd or self.shared,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *argv, status=0, **options):
        """Run a program as the lab's user, check its exit status (unless None), and return all that it printed."""
        process = self.start(*argv, **options)
        output = process.communicate()[0]
        assert status in (None, process.returncode), f"{shlex.join(map(str, argv))}: {process.returncode}\n{output}"
        return output

    def clusterbench(self, *arguments, **options):
        return self.run(sys.executable, "-m", "clusterbench", *arguments, **options)

    def queue(self, fields="%i", *options):
        return self.run("squeue", "--noheader", "--array", f"--format={fields}", *options).splitlines()

    def scontrol(self, *arguments):
        return self.run("scontrol", *arguments, root=True)

    def add_module(self, name, text):
        """Offer a module such as "tool/1.0", written in Lua. Needs the setting `modules`."""
        path = self.shared / "modulefiles" / f"{name}.lua"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)

    @contextlib.contextmanager
    def maintenance(self, nodes="ALL", start="now", user="labuser"):
        """Reserve nodes for an hour, for the jobs of `user` that ask for `--reservation=maintenance`."""
        terms = f"Nodes={nodes}", f"StartTime={start}", "Duration=60", f"Users={user}", "Flags=MAINT,IGNORE_JOBS"
        self.scontrol("create", "reservation", "ReservationName=maintenance", *terms)
        try:
            yield
        finally:
            # Slurm refuses to delete a reservation that a job still uses.
            self.run("scancel", "--reservation=maintenance", root=True)
            wait_until(lambda: not self.queue("%i", "--reservation=maintenance"))
            self.scontrol("delete", "ReservationName=maintenance")

    @contextlib.contextmanager
    def drained(self, nodes):
        self.scontrol("update", f"NodeName={nodes}", "State=DRAIN", "Reason=test")
        try:
            yield
        finally:
            self.scontrol("update", f"NodeName={nodes}", "State=UNDRAIN")

    @contextlib.contextmanager
    def configured(self, line):
        """Add a line to slurm.conf for a while. This suits what needs no restart, such as "MpiDefault=pmi2"."""
        path = self.directory / "conf/slurm.conf"
        original = path.read_text()
        self._reconfigure(path, f"{original}{line}\n")
        try:
            yield
        finally:
            self._reconfigure(path, original)

    def _reconfigure(self, path, text):
        draft = path.with_suffix(".new")
        draft.write_text(text)
        draft.replace(path)
        self.scontrol("reconfigure")
        # Newer Slurm restarts its daemons, and runs nothing on a node until that node has registered again.
        wait_until(lambda: "unk" not in self.run("sinfo", "--noheader", "--format=%t"))

    def drain_queue(self):
        with contextlib.suppress(AssertionError):
            wait_until(lambda: not self.run("sh", "-c", "scancel --me; squeue --noheader"), 30)


class NfsLab(Lab):
    """Three nodes and a login host that mount the shared folder over NFS. The test itself sees the server's disk."""

    def __init__(self, version, **settings):
        assert IN_GUEST, "this test needs a kernel with NFS; run it as: scripts/guest pytest ..."
        super().__init__(1, **{"nfs": f"vers={version}", "nodes": 3, "docker": 0, "gpus": 0, **settings})
        self.version = version

    def __enter__(self):
        super().__enter__()
        compileall.compile_dir(self.shared / "source/clusterbench", quiet=1)  # the lab's user may not write there
        return self

    def start(self, *argv, cwd=None, **options):
        """By default a program starts outside the shared folder, so it can while the server is away."""
        return super().start(*argv, cwd=cwd or self.directory, **options)

    @contextlib.contextmanager
    def server_away(self):
        """Whatever needs the server hangs for a while. Slurm goes on."""
        self.control("cut-server")
        try:
            yield
        finally:
            self.control("connect-server")

    def restart_nfsd(self):
        """On version 4, no client can open a file until all have reclaimed theirs, or 10 s have passed."""
        self.control("restart-nfsd")
