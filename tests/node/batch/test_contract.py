"""What every batch system owes a worker. A stand-in for the worker's Python asks it, inside a real job."""

import json
import sys

import pytest

from tests.lab import wait_until

PROBE = """\
#!{python}
import json, os, sys
from pathlib import Path

if "-c" in sys.argv:
    sys.exit(print(sys.argv[0]))
*_, code, job = sys.argv
sys.path.insert(0, code)
sys.dont_write_bytecode = True
from node.batch.registry import BATCH_SYSTEMS
from node.batch.system import Refused
from node.format.plan import JobName, Plan

plan, name = Plan.decode(Path("manifest.json").read_bytes()), JobName.parse(job)
batch = BATCH_SYSTEMS[plan.backend](Path.cwd(), plan, plan.pools[name.pool])
place, later = batch.take_place(), name._replace(round=9)
seen = dict(
    place._asdict(),
    cpus=sorted(os.sched_getaffinity(0)),
    is_cluster=batch.is_cluster,
    is_out_of_time=batch.is_out_of_time(),
    memory=batch.memory_limit(),
    kept=batch.command_environment(dict(os.environ, MINE="x"))["MINE"],
    could_start=[batch.could_start(later, avoid) for avoid in ([], [place.node])],
)
if place.place == 0:
    seen["before"] = batch.jobs(later)
    try:
        seen["queued"] = batch.submit_after(name, later, 1, [])
    except Refused:
        seen["queued"] = []
    seen["after"] = batch.jobs(later)
    batch.keep_off(seen["queued"], [place.node])
    batch.cancel_pending(later)
Path(f"../seen{{place.place}}.json").write_text(json.dumps(seen))
"""


@pytest.mark.parametrize("where", ["project", pytest.param("on_cluster", marks=pytest.mark.cluster)])
def test_slots_learn_their_place_and_can_queue_a_round_exactly_on_a_cluster(where, request):
    project = request.getfixturevalue(where)
    python = project.write("python", PROBE.format(python=sys.executable), executable=True)
    request_ = "slurm: {nodelist: node3}" if project.lab else ""
    project.deploy(f"command: x\nslots: 2\npython: {python}\n{request_}", "--detach")
    first, second = (json.loads(wait_until(lambda n=n: project.lines(f"seen{n}.json"))[0]) for n in (0, 1))
    assert [(seen["place"], seen["places"]) for seen in (first, second)] == [(0, 2), (1, 2)]
    assert (first["job"], first["nodes"]) == (second["job"], [second["node"]])
    assert not set(first["cpus"]) & set(second["cpus"])
    assert (first["is_out_of_time"], first["kept"], first["could_start"]) == (False, "x", [True, False])
    assert (first["before"], first["after"]) == ([], first["queued"])
    assert bool(first["queued"]) == first["is_cluster"] == bool(project.lab)
    if project.lab:
        assert "CANCELLED" in project.lab.queue("%T", "--states=all", f"--jobs={first['queued'][0]}")
