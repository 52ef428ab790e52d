"""Asking the other nodes of a job what they are, and whether they are still there."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from ..faults import NodeFault
from ..format.records import Record
from ..slot import Slot
from ..system import cpus, gpus, signals

ASKED = "roll-call"  # in place of a job's name
PATIENCE = 20  # seconds for a node to answer


def answer() -> None:
    """On each node that is asked."""
    facts = cpus.hardware()
    try:
        if present := gpus.detect():
            facts.update(gpus.facts(present, gpus.mask()))
    except NodeFault as fault:
        facts["fault"] = str(fault)
    print(json.dumps(facts), flush=True)


def hardware_of(slot: Slot) -> dict[str, Record]:
    """By node, in the order in which they get their ranks. One that does not answer is left out."""
    output = slot.batch.run_on(slot.nodes, ["bash", "runNode.sh", ASKED], 3 * PATIENCE)
    return {node: json.loads(found[0]) for node, text in output.items() if (found := re.search(r"\{.*\}", text))}


def provenance(own: Record, pair: Sequence[str], hardware: Mapping[str, Record]) -> Record:
    """A pair's records describe its two nodes, and not the one on which the worker runs."""
    for node in pair:
        if fault := hardware.get(node, {}).get("fault"):
            raise NodeFault(fault, [node])
    of_job = {name: own[name] for name in ("job", "slot", "job_started")}
    return {**of_job, "node": pair[0], **hardware.get(pair[0], {}), "peer": hardware.get(pair[1], {})}


def require_answers(slot: Slot) -> None:
    """After a failure. The batch system takes minutes to notice a dead node, whose measurements must not fail."""
    silent = slot.nodes
    for _ in range(2):  # the first silence may be the controller's
        if silent:
            slot.batch.await_controller()
        silent = [node for node in silent if not slot.batch.run_on([node], ["echo", "here"], PATIENCE)]
        signals.check()
    if silent:
        raise NodeFault(f"{' and '.join(silent)} stopped answering", silent)
