"""Asking Slurm which nodes a config selects, and what limits hold there."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clusterbench.config.benchmark import Demand
from clusterbench.config.keys.slurm import SlurmKeys
from clusterbench.config.keys.values import clock_time
from clusterbench.config.load import Config
from clusterbench.config.yaml.tree import locate
from clusterbench.errors import ClusterbenchError, UsageError, suggestion
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.batch.slurm_commands import command
from clusterbench.node.format.plan import Placement
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.schedulers.slurm.topology import switches_of

MAX_DEFAULT_WORKERS = 16
USUAL_MAX_ARRAY = 1001


class NodeListing(NamedTuple):
    node: str
    partition: str  # the default one ends in *
    gres: str
    default_time: str
    max_time: str
    job_size: str  # the nodes that one job may have, as in 1-16
    memory: str  # in megabytes
    cpus: str
    threads: str  # of one core


class NoAnswer(ClusterbenchError):
    pass


def survey(host: Host, config: Config, demand: Demand, root: str) -> Cluster:
    if re.search(r"[\\\n]", root):
        raise UsageError(f"{root}: Slurm cannot write logs under a backslash or line break; choose another RUN")
    try:
        asking = _Survey(host, config, demand.request)
        cluster = asking.cluster(host.call(operations.variable, "SBATCH_PARTITION"))
        return (
            cluster._replace(switches=asking.switches(cluster.nodes)) if demand.placement is Placement.PAIR else cluster
        )
    except NoAnswer as error:
        slurm = demand.request
        if demand.placement is not Placement.ANYWHERE or slurm.nodelist:
            raise NoAnswer(
                f"Slurm does not answer ({error}), and each_node, each_pair and slurm.nodelist need its list of nodes; "
                "deploy from a login node, or to [user@]login:folder"
            ) from None
        warning = f"Slurm does not answer ({error}), so the request was not checked against its nodes"
        return Cluster(
            [],
            MAX_DEFAULT_WORKERS,
            (),
            slurm.exclude or "",
            USUAL_MAX_ARRAY,
            slurm.time,
            [warning],
            name=_cluster_name(host, config),
        )


def _cluster_name(host: Host, config: Config) -> str | None:
    """sbatch would heed the variable by itself, but squeue would not, and so would not find the jobs."""
    return config.site.request.clusters or host.call(operations.variable, "SBATCH_CLUSTERS") or None


class _Survey:
    def __init__(self, host: Host, config: Config, keys: SlurmKeys) -> None:
        self._host, self._config, self._slurm = host, config, keys
        self._name = _cluster_name(host, config)

    def cluster(self, site_partition: str) -> Cluster:
        listing = self._ask("sinfo", "--all", "--Node", "--noheader", "--format=%N|%P|%G|%L|%l|%s|%m|%c|%Z")
        everywhere = [NodeListing(*line.split("|")) for line in listing.splitlines() if line.count("|") == 8]
        entries = self._in_partition(everywhere, self._slurm.partition or site_partition)
        nodes = self._selected(list(dict.fromkeys(entry.node for entry in entries)))
        chosen = [entry for entry in entries if entry.node in nodes]
        capable = {entry.node for entry in chosen if _gpus(entry.gres, self._slurm.gpus.type) >= self._slurm.gpus}
        # Before 23.02, sbatch takes --nodelist for "all of these"; "none of the others" means the same to all.
        others = sorted({entry.node for entry in entries}.difference(nodes))
        settings = self._ask("scontrol", "show", "config")
        max_array = re.search(r"^MaxArraySize *= *(\d+)", settings, re.MULTILINE)
        details = self._ask("scontrol", "--oneliner", "show", "node", ",".join(nodes[:500]))
        limits = [_seconds(entry.default_time) or _seconds(entry.max_time) for entry in entries]
        return Cluster(
            nodes,
            workers=min(len(capable) or 1, MAX_DEFAULT_WORKERS),
            architectures=set(re.findall(r"\bArch=(\w+)", details)),
            exclude=self._ask("scontrol", "show", "hostlist", ",".join(others)).strip() if others else "",
            max_array=int(max_array[1]) if max_array else USUAL_MAX_ARRAY,
            time_limit=self._slurm.time or min(filter(None, limits), default=None),
            warnings=[*self._beyond_limits(chosen, capable), *self._small_memory(chosen, settings)],
            name=self._name,
            max_nodes=_max_nodes(chosen),
            most_cores=max(_count(entry.cpus) // max(1, _count(entry.threads)) for entry in chosen),
        )

    def switches(self, nodes: Sequence[str]) -> dict[str, list[str]]:
        """Without a topology, some versions print nothing and others fail."""
        _, topology, _ = self._host.call(operations.run, command(self._name, "scontrol", "show", "topology"))
        return switches_of(nodes, topology)

    def _beyond_limits(self, entries: list[NodeListing], capable: set[str]) -> Iterator[str]:
        """Only warnings, since a QOS or a site's submit plugin may allow more than the partition shows."""
        keys, limits = self._slurm, [_seconds(entry.max_time) or math.inf for entry in entries]
        if keys.time and keys.time > max(limits):
            yield f"slurm.time is over the partition's limit of {clock_time(max(limits))}; lower it"
        if keys.memory and keys.memory > (most := max(_count(entry.memory) for entry in entries)):
            yield f"slurm.memory is {keys.memory:,} MB, but the largest node has {most:,} MB; lower it, or write `all`"
        if not capable:
            offered = sorted({re.sub(r"\(.*?\)", "", entry.gres) for entry in entries if _gpus(entry.gres, "")})
            yield f"slurm.gpus asks for {keys.gpus.gres}, but the nodes have {' or '.join(offered) or 'no GPU'}"

    def _small_memory(self, entries: list[NodeListing], settings: str) -> Iterator[str]:
        """A job that has a whole node still gets only the site's default amount of its memory."""
        keys, node = self._slurm, entries[0]
        if not keys.exclusive or keys.memory is not None or keys.has_memory_option:
            return
        partition = self._ask("scontrol", "show", "partition", node.partition.rstrip("*"))
        if default := re.search(r"\bDefMemPer(CPU|Node) *= *([1-9]\d*)", partition + settings):
            given = int(default[2]) * (_count(node.cpus) if default[1] == "CPU" else 1)
            if given < 0.8 * _count(node.memory):
                yield (
                    f"a job gets the site's default of {given:,} MB of {node.node}'s {_count(node.memory):,} MB; "
                    "for more, set slurm.memory, as to `all`"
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
            nodes = list(filter(set(wanted).__contains__, nodes))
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
        status, output, error = self._host.call(operations.run, command(self._name, *argv))
        if status:
            raise NoAnswer((error or output).strip().rpartition("\n")[2])
        return output

    def _error(self, key: str, message: str) -> UsageError:
        keys = next(
            each.keys
            for each in self._config.benchmarks
            if any(demand.request == self._slurm for demand in each.demands)
        )
        return UsageError(f"{locate(keys, ['slurm', key])}: {message}")


def _gpus(gres: str, wanted_type: str) -> int:
    found = re.findall(r"\bgpu(?::([^:,(]+))??:(\d+)(?=[,(]|$)", gres)
    return sum(int(count) for kind, count in found if wanted_type in ("", kind))


def _max_nodes(entries: list[NodeListing]) -> int:
    """In the partition that allows most."""
    sizes = Counter((entry.partition, _count(entry.job_size.rpartition("-")[2])) for entry in entries)
    return max(min(nodes, limit or nodes) for (_, limit), nodes in sizes.items())


def _count(text: str) -> int:
    return int(text) if text.isdigit() else 0


def _seconds(limit: str) -> int | None:
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", limit)):
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
