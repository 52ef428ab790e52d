"""Finding out which nodes the command holds."""

import re
from typing import NamedTuple

from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.batch.slurm_commands import command
from clusterbench.node.batch.system import Refused
from clusterbench.node.format.hostlist import expand

OWN_HOST_FILE = "CLUSTERBENCH_HOSTFILE"
SCHEDULERS_HOST_FILES = ("PBS_NODEFILE", "PE_HOSTFILE", "LSB_DJOB_HOSTFILE")  # PBS, Grid Engine and LSF
MPI_HOST_FILES = (  # Open MPI 4 and 5, MPICH and Intel MPI
    *("OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile"),
    *("HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE"),
)
HOST_FILES = (*SCHEDULERS_HOST_FILES, *MPI_HOST_FILES)
# Hosts, and perhaps what is said of them: `node1:4`, `node1 slots=4`, or Grid Engine's `node1 4 queue binding`.
HOST_LINE = re.compile(
    r"(\w(?:[\w.,-]|\[\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*\])*)(?::\d+\S*)?(?:\s+(?:\d+(?!\S)|[\w-]+\s*=).*)?"
)
LOOPBACK = ("localhost", "localhost.localdomain", "127.0.0.1")
GO_ON = "repeat the command in another, and it goes on"


class Held(NamedTuple):
    nodes: list[str]
    job: str = ""  # Slurm's. Without one, mpirun starts the workers, and nothing below is known
    partition: str = ""
    cpus: int = 0  # on the smallest node
    gpus: int = 0

    @property
    def hardware(self) -> list[object]:
        return [self.partition, self.cpus, self.gpus] if self.job else []


def held_nodes(host: Host) -> Held:
    """Raises Refused if there are none."""

    def variable(name: str) -> str:
        return host.call(operations.variable, name)

    if not variable(OWN_HOST_FILE) and (job := variable("SLURM_JOB_ID")):
        return _of_slurm(host, job)
    own_name = host.call(operations.machine)[0]
    if not (name := next(filter(variable, (OWN_HOST_FILE, *HOST_FILES)), "")) and variable("FLUX_URI"):
        return _listed(_ask(host, ["flux", "getattr", "hostlist"]), "Flux", own_name)
    if not name:
        raise Refused(
            "this command holds no nodes; run it inside salloc, sbatch or another scheduler's job, "
            f"or name a file of hosts in {OWN_HOST_FILE}"
        )
    if not (found := host.call(operations.read, [path := variable(name)], 0)):
        raise Refused(f"{name} names {path}, which does not exist; if its job has ended, {GO_ON}")
    return _listed(found[path].decode("utf-8-sig", "replace"), path, own_name)


def _listed(text: str, source: str, own_name: str) -> Held:
    """A host may come again, for each of its CPUs or by another name. Two workers there would disturb each other."""
    names = []
    for number, line in enumerate(text.splitlines(), 1):
        if not (line := line.partition("#")[0].strip()):
            continue
        if not (match := HOST_LINE.fullmatch(line)):
            raise Refused(f"{source}:{number}: cannot read {line[:60]!r}; write one host's name on each line")
        names += [own_name if name in LOOPBACK else name for name in expand(match[1])]
    if not names:
        raise Refused(f"{source} lists no host; write one on each line")
    bare = {name.lower() for name in names if "." not in name}
    nodes: dict[str, str] = {}
    for name in names:
        short = name.lower().partition(".")[0]
        nodes.setdefault(short if short in bare else name.lower(), name)
    return Held(list(nodes.values()))


def _of_slurm(host: Host, job: str) -> Held:
    details = _ask(host, command(None, "scontrol", "--details", "show", "job", job))
    fields = dict(re.findall(r"\b(JobState|NodeList|Partition)=(\S*)", details))
    if fields.get("JobState") != "RUNNING":
        raise Refused(f"the allocation {job} has ended; {GO_ON}")
    shares = re.findall(r"^ *Nodes=\S+ CPU_IDs=(\S+)(.*)", details, re.MULTILINE)
    cpus = min(len(expand(f"[{ids}]")) for ids, _ in shares)
    gpus = min(sum(map(int, re.findall(r"\bgpu(?::[^:(,]+)?:(\d+)\(", rest))) for _, rest in shares)
    return Held(expand(fields["NodeList"]), job, fields["Partition"], cpus, gpus)


def _ask(host: Host, argv: list[str]) -> str:
    status, output, error = host.call(operations.run, argv)
    if status:
        raise Refused(f"cannot list the allocation's nodes ({error.strip()}); if it has ended, {GO_ON}")
    return output
