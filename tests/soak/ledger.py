"""The soak's benchmark command, and its own account of each execution, which clusterbench never sees."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

# For bash and busybox's sh. The decimals make each value unique, so it names the execution that printed it. The noise
# grows with `n`, so automatic repeats stop at different looks. One rank in 30 fails after the value has been printed.
# The ranks of one launch share their step and srun's port; a controller that has crashed may use a step's number again.
COMMAND = """\
began=$EPOCHREALTIME rank=${CLUSTERBENCH_RANK-0}
value=$((100 + 10 * {{ variant }} + RANDOM % {{ n }})).${began#*.}$((1000 + RANDOM % 9000))
worker=$CLUSTERBENCH_NODE/${SLURM_JOB_ID-}/${SLURM_RESTART_COUNT-0}/$CLUSTERBENCH_SLOT
launch=${CLUSTERBENCH_RANK+$SLURM_JOB_ID/${SLURM_RESTART_COUNT-0}/$SLURM_STEP_ID/$SLURM_SRUN_COMM_PORT}
what="{{ n }} {{ variant }} $CLUSTERBENCH_REPEAT"
echo began $value $began $what $worker $CLUSTERBENCH_NODES $rank ${launch:-$value} >>$LEDGER
sleep $PAUSE
if [ $rank = 0 ]; then echo took $value; else sleep 0.$((RANDOM % 4)); fi
if [ "${CLUSTERBENCH_PORT-}" ] && ! (: <>/dev/tcp/127.0.0.1/$CLUSTERBENCH_PORT); then FLAKY=30; fi
if [ $((RANDOM % 30)) -lt $FLAKY ]; then echo failed $value $EPOCHREALTIME >>$LEDGER; exit 1; fi
echo passed $value $EPOCHREALTIME >>$LEDGER
"""


class Measurement(NamedTuple):
    n: int
    variant: int
    repeat: int
    place: str = ""  # what it is pinned to, with `each_node` or `each_pair`


def place_of(config, nodes, slot):
    if "each_node" in config:
        return f"{nodes[0]} slot {slot}"
    return ",".join(sorted(nodes)) if "each_pair" in config else ""


@dataclass
class Execution:
    value: float
    measurement: Measurement
    worker: str  # node, job, the job's restarts and slot. In a container the job is unknown
    nodes: list[str]  # one for each rank
    began: float
    seconds: float = 0  # of the longest rank that reached its end
    outcome: str = "cut off"  # or passed, or failed

    @property
    def job(self):
        return self.worker.split("/")[1]


def read_ledger(path, config):
    """The executions by their values, in the order in which they began."""
    ranks, launches = {}, defaultdict(dict)
    for line in path.read_text().splitlines() if path.exists() else []:
        event, value, when, *details = line.split()
        if event == "began":
            *numbers, worker, node_list, rank, launch = details
            nodes = node_list.split(",")
            measurement = Measurement(*map(int, numbers), place_of(config, nodes, worker.split("/")[-1]))
            ranks[value] = launches[launch][rank] = Execution(float(value), measurement, worker, nodes, float(when))
        else:
            ranks[value].outcome, ranks[value].seconds = event, float(when) - ranks[value].began
    return {execution.value: execution for execution in map(_joined, launches.values())}


def _joined(ranks):
    """The ranks of one launch as one execution, which has passed only if all of them have."""
    first, outcomes = ranks[min(ranks)], [rank.outcome for rank in ranks.values()]
    outcome = "passed" if outcomes == ["passed"] * len(first.nodes) else "failed" if "failed" in outcomes else "cut off"
    return replace(first, outcome=outcome, seconds=max(rank.seconds for rank in ranks.values()))
