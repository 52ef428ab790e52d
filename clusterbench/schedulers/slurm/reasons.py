"""Why Slurm keeps a job pending, in plain words."""

import re

OWN_LIMIT = "QOS|Assoc"
RESERVATION_ENDED = "ReservationDeleted"
WAITING = {
    "None": "just submitted",
    "Resources": "waiting for free nodes",
    "Priority": "waiting behind jobs of higher priority",
    "Dependency": "standing by for whatever the current round leaves unfinished",
    "BeginTime": "waiting for its start time",
    "JobHeldUser": "held by you; `scontrol release` lets it go",
    "JobHeldAdmin": "held by an administrator, who can release it",
    "JobArrayTaskLimit": "waiting for other workers of this run",
    "Licenses": "waiting for a licence",
    "Reservation": "waiting for its reservation",
    "PartitionDown": "its partition is down",
    "PartitionInactive": "its partition is inactive",
    "Nodes required": "the nodes that it needs are busy, down, drained or reserved",
    "ReqNodeNotAvail|NodeDown": "the nodes that it needs are down, drained or reserved",
    OWN_LIMIT: "waiting until your other jobs leave room under a limit of the account or QOS",
}
# These may never clear. But Slurm also shows them for a passing moment, or for just one of a job's partitions.
LASTING = {
    "PartitionTimeLimit": "its time limit is over the partition's; lower slurm.time",
    "PartitionNodeLimit": "the partition has too few nodes up, or allows too few; lower mpi.nodes",
    "PartitionConfig": "no node there can satisfy it; lower slots, mpi.nodes, or slurm's cpus, gpus or memory",
    "BadConstraints": "no node meets its constraints; correct slurm.options",
    "(QOS|Assoc)MaxWall": "its time limit is over that of the account or QOS; lower slurm.time",
    r"(QOS|Assoc)(Max\w+Per(Job|Node)|Min)": "it breaks a per-job limit of the account or QOS; change the request",
    "InvalidAccount|AccountNotAllowed": "the account may not be used there; correct slurm.account",
    "InvalidQOS|QOSNotAllowed": "the QOS may not be used there; correct slurm.options",
    "DependencyNeverSatisfied": "a job that it depends on has failed; correct slurm.options",
    RESERVATION_ENDED: "its reservation has ended; correct slurm.options",
    "launch.failed": "Slurm could not launch it, and holds it; ask an administrator",
}


# Slurm gives these also while the nodes that the job needs are merely out of service.
NODE_REASONS = ("PartitionNodeLimit", "PartitionConfig", "BadConstraints")


def explain(reason: str, run_holds_nodes: bool = False) -> tuple[str, bool, bool]:
    """The words, whether the reason may never clear, and whether it waits for the user's other jobs."""
    if run_holds_nodes and re.match("Resources|Nodes required", reason):  # Slurm gives either for nodes that are busy
        return "waiting for nodes, some of which are busy with this run", False, False
    for pattern, words in (LASTING | WAITING).items():
        if re.match(pattern, reason):
            return f"{words} ({reason})", pattern in LASTING, pattern == OWN_LIMIT
    return reason, False, False
