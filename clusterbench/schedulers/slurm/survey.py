"""Asking Slurm which nodes a config selects, and what limits hold there."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from clusterbench.config.load import Config
from clusterbench.config.yaml.tree import locate
from clusterbench.errors import ClusterbenchError, UsageError, suggestion
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.batch.slurm_commands import command
from clusterbench.schedulers.scheduler import Cluster

MAX_DEFAULT_WORKERS = 16
USUAL_MAX_ARRAY = 1001


class NodeListing(NamedTuple):
    node: str
    partition: str  # the default one ends in *
    gres: str
    default_time: str
    max_time: str


class NoAnswer(ClusterbenchError):
    pass


def survey(host: Host, config: Config, root: str) -> Cluster:
    if re.search(r"[\\\n]", root):
        raise UsageError(f"{root}: Slurm cannot write logs under a backslash or line break; choose another RUN")
    try:
        return _Survey(host, config).cluster(host.call(operations.variable, "SBATCH_PARTITION"))
    except NoAnswer as error:
        slurm = config.site.request
        if config.site.each_node or slurm.nodelist:
            raise NoAnswer(
                f"Slurm does not answer ({error}), and each_node and slurm.nodelist need its list of nodes; deploy "
                "from a login node, or to [user@]login:folder"
            ) from None
        warning = f"Slurm does not answer ({error}), so the request was not checked against its nodes"
        return Cluster([], MAX_DEFAULT_WORKERS, (), slurm.exclude or "", USUAL_MAX_ARRAY, slurm.time, [warning])


class _Survey:
    def __init__(self, host: Host, config: Config) -> None:
        self._host, self._config, self._slurm = host, config, config.site.request

    def cluster(self, site_partition: str) -> Cluster:
        listing = self._ask("sinfo", "--all", "--Node", "--noheader", "--format=%N|%P|%G|%L|%l")
        everywhere = [NodeListing(*line.split("|")) for line in listing.splitlines() if line.count("|") == 4]
        entries = self._in_partition(everywhere, self._slurm.partition or site_partition)
        nodes = self._selected(list(dict.fromkeys(entry.node for entry in entries)))
        capable = {entry.node for entry in entries if _gpus(entry.gres) >= self._slurm.gpus}.intersection(nodes)
        # Before 23.02, sbatch takes --nodelist for "all of these"; "none of the others" means the same to all.
        others = sorted({entry.node for entry in entries}.difference(nodes))
        max_array = re.search(r"^MaxArraySize *= *(\d+)", self._ask("scontrol", "show", "config"), re.MULTILINE)
        details = self._ask("scontrol", "--oneliner", "show", "node", ",".join(nodes[:500]))
        limits = [_seconds(entry.default_time) or _seconds(entry.max_time) for entry in entries]
        return Cluster(
            nodes,
            workers=min(len(capable) or 1, MAX_DEFAULT_WORKERS),
            architectures=set(re.findall(r"\bArch=(\w+)", details)),
            exclude=self._ask("scontrol", "show", "hostlist", ",".join(others)).strip() if others else "",
            max_array=int(max_array[1]) if max_array else USUAL_MAX_ARRAY,
            time_limit=self._slurm.time or min(filter(None, limits), default=None),
        )

    def _in_partition(self, entries: Sequence[NodeListing], wanted: str) -> list[NodeListing]:
        known = {entry.partition.rstrip("*") for entry in entries}
        for name in set(filter(None, wanted.split(","))) - known:
            raise self._error("partition", f"there is no partition '{name}'; {suggestion(name, sorted(known))}")
        if wanted:
            return [entry for entry in entries if entry.partition.rstrip("*") in wanted.split(",")]
        return [entry for entry in entries if entry.partition.endswith("*")] or list(entries)

    def _selected(self, nodes: list[str]) -> list[str]:
        if wanted := self._hostnames("nodelist"):
            if strangers := sorted(set(wanted).difference(nodes)):
                raise self._error("nodelist", f"the partition has no node {strangers[0]}; see `sinfo` for its nodes")
            nodes = wanted
        unwanted = set(self._hostnames("exclude"))
        if not (nodes := [node for node in nodes if node not in unwanted]):
            raise self._error("exclude", "no node is left to run on; exclude fewer")
        return nodes

    def _hostnames(self, key: str) -> list[str]:
        if not (hostlist := getattr(self._slurm, key)):
            return []
        if not (
            names := self._host.call(operations.run, command(None, "scontrol", "show", "hostnames", hostlist))[
                1
            ].split()
        ):
            raise self._error(key, f"'{hostlist}' is not a list of nodes; write it as in node[1-4],node7")
        return list(dict.fromkeys(names))

    def _ask(self, *argv: str) -> str:
        status, output, error = self._host.call(operations.run, command(self._slurm.clusters, *argv))
        if status:
            raise NoAnswer((error or output).strip().rpartition("\n")[2])
        return output

    def _error(self, key: str, message: str) -> UsageError:
        return UsageError(f"{locate(self._config.resolved, ['slurm', key])}: {message}")


def _gpus(gres: str) -> int:
    return sum(map(int, re.findall(r"\bgpu(?::[^:,(]+)??:(\d+)(?=[,(]|$)", gres)))


def _seconds(limit: str) -> int | None:
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", limit)):
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
