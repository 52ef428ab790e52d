"""Why Slurm keeps a job pending, in plain words."""

import re

OWN_LIMIT = "QOS|Assoc"
WAITING = {
    "None": "just submitted",
    "Resources": "waiting for free nodes",
    "Priority": "waiting behind jobs of higher priority",
    "Dependency": "standing by for whatever the current round leaves unfinished",
    "BeginTime": "waiting for its start time",
    "JobHeldUser": "held by you; `scontrol release` lets it go",
    "JobArrayTaskLimit": "waiting for other workers of this run",
    "Licenses": "waiting for a licence",
    "Reservation": "waiting for its reservation",
    "PartitionDown": "its partition is down",
    "PartitionInactive": "its partition is inactive",
    "ReqNodeNotAvail|Nodes required|NodeDown": "the nodes that it needs are down, drained or reserved",
    OWN_LIMIT: "waiting until your other jobs leave room under a limit of the account or QOS",
}
HOPELESS = {
    "PartitionTimeLimit": "its time limit is over the partition's; lower slurm.time",
    "PartitionNodeLimit": "the partition does not allow that many nodes; lower mpi.nodes",
    "PartitionConfig": "no node of the partition can satisfy it; lower slots, slurm.cpus, slurm.gpus or mpi.nodes",
    "BadConstraints": "no node meets its constraints; correct slurm.options",
    "(QOS|Assoc)MaxWall": "its time limit is over that of the account or QOS; lower slurm.time",
    r"(QOS|Assoc)(Max\w+Per(Job|Node)|Min)": "it breaks a per-job limit of the account or QOS; change the request",
    "InvalidAccount|AccountNotAllowed": "the account may not be used there; correct slurm.account",
    "InvalidQOS|QOSNotAllowed": "the QOS may not be used there; correct slurm.options",
    "DependencyNeverSatisfied": "a job that it depends on has failed; correct slurm.options",
    "JobHeldAdmin": "an administrator has held it; ask why",
    "launch.failed": "Slurm could not launch it, and holds it; ask an administrator",
}


def explain(reason: str) -> tuple[str, bool, bool]:
    """The words, whether the job would wait for ever, and whether it waits for the user's other jobs."""
    for pattern, words in (HOPELESS | WAITING).items():
        if re.match(pattern, reason):
            return f"{words} ({reason})", pattern in HOPELESS, pattern == OWN_LIMIT
    return reason, False, False
