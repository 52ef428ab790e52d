"""Real workers, killed at random points of the claim protocol, lose nothing and count nothing twice."""

import errno
import os
import random
import sys
from collections import Counter

import pytest

import clusterbench
from clusterbench.hosts import operations
from clusterbench.node.checkup import try_claims
from clusterbench.node.format.batches import Batch, batch_file
from clusterbench.node.format.plan import Plan, Task, encode
from clusterbench.node.format.storage import SharedRun
from clusterbench.node.worker.claims import Claims, Offer

# Stands in for the worker's Python. It dies at a seeded one of its operations on the run directory.
MORTAL_PYTHON = """\
#!{python}
import os, random, runpy, signal, sys

if "-c" in sys.argv:
    sys.exit(print(sys.argv[0]))
*_, code, job = sys.argv
pool, number = job.split("-")[-2:]
generator = random.Random(f"{seed} {{number}} {{os.environ['CLUSTERBENCH_PLACE']}}")
left = generator.randrange(1, 40) if int(number) <= 2 else -1
run = os.getcwd()

def die_in_time(event, arguments):
    global left
    if event in ("open", "os.link", "os.mkdir", "os.listdir", "os.remove"):
        left -= str(arguments[0]).startswith(run)
        if not left:
            left = -1
            with open("../deaths", "a") as deaths:
                print(event, file=deaths)
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die_in_time)
sys.argv, sys.dont_write_bytecode = [code, job], True
runpy.run_path(code, run_name="__main__")
"""


@pytest.mark.parametrize("seed", range(6))
def test_killed_workers_lose_nothing_and_count_nothing_twice(project, seed):
    python = project.write("python", MORTAL_PYTHON.format(python=sys.executable, seed=seed), executable=True)
    path = project.write(
        "bench.yaml",
        f"""
        command: echo {{{{ v }}}} {{{{ n }}}} >>@HERE@/executions
        params: {{v: [a, b], n: {list(range(20))}}}
        {"compare: {v: a}" * (seed % 2)}
        task_size: {1 + seed % 3}
        repeats: 1
        workers: 3
        python: {python}
        seed: {seed}
        """,
    )
    clusterbench.deploy(clusterbench.load_config(path), project.run, backend="local")
    assert clusterbench.run(project.run).ok == 40
    rows = clusterbench.results(project.run).findings.collected.measurements
    assert Counter((row.parameters["v"], row.parameters["n"], row.status) for row in rows) == {
        (v, str(n), "ok"): 1 for v in "ab" for n in range(20)
    }
    assert len({(row.group, row.counted.log) for row in rows}) == len({row.group for row in rows})
    deaths, executions = project.lines("deaths"), project.lines("executions")
    assert deaths
    assert len(set(executions)) == 40
    assert len(executions) <= 40 + len(deaths) * (1 + seed % 2)  # a death costs at most the group in progress


def test_each_turn_of_a_task_has_one_owner(tmp_path):
    generator = random.Random(0)
    owners = [Claims(tmp_path, f"owner{number}") for number in range(4)]
    offers = [Offer(f"task{number}", turn) for number in range(20) for turn in (1, 2)]
    tries = [(owner, offer) for owner in owners for offer in offers]
    generator.shuffle(tries)
    assert sorted(offer for owner, offer in tries if owner.take(offer)) == sorted(offers)


def test_a_batch_that_shows_up_before_an_earlier_one_waits_for_it(project):
    project.deploy("command: 'true'\nrepeats: auto", "--deploy-only")
    plan = Plan.decode((project.run / "manifest.json").read_bytes())
    run = SharedRun(project.run, plan)
    run.read_batches()
    first = list(run.tasks)
    for number, known in ((2, []), (1, ["task1", "task2"])):
        batch = Batch(plan.first_batch, tasks=[Task(f"task{number}", "slots1", "", None)])
        (project.run / batch_file(plan.first_batch + number)).write_bytes(encode(batch))
        run.read_batches()
        assert first and list(run.tasks) == first + known


def refuse_links(monkeypatch, is_refused):
    def link(source, name, real=os.link):
        if is_refused(source, name):
            raise OSError(errno.EPERM, "Operation not permitted")
        real(source, name)

    monkeypatch.setattr(os, "link", link)


def test_claims_need_no_link_across_folders_which_old_beegfs_refuses(tmp_path, monkeypatch):
    refuse_links(monkeypatch, lambda source, name: source.parent != name.parent)
    first, second = Claims(tmp_path, "first"), Claims(tmp_path, "second")
    assert (first.take(Offer("task")), second.take(Offer("task"))) == (True, False)
    first.mark("done")
    assert second.has("done") and second.has_owner_beside("second")
    first.leave()
    assert not second.has_owner_beside("second")
    assert try_claims(tmp_path / "doctor")[0]


def test_a_file_system_that_refuses_every_link_is_named(tmp_path, monkeypatch):
    refuse_links(monkeypatch, lambda source, name: True)
    with pytest.raises(OSError, match=f"cannot make hard links in {tmp_path}; put the run"):
        Claims(tmp_path, "first").take(Offer("task"))
    assert try_claims(tmp_path) == (False, f"cannot make hard links in {tmp_path}")


def test_a_race_that_is_lost_to_a_claim_that_does_not_show_yet_is_no_fault(tmp_path, monkeypatch):
    refuse_links(monkeypatch, lambda source, name: name.name == "task.1")
    assert not Claims(tmp_path, "first").take(Offer("task"))
    assert sorted(os.listdir(tmp_path)) == [".first", "owners"]


def go_stale(*_):
    raise OSError(errno.ESTALE, "Stale file handle")


@pytest.mark.parametrize("call", ["open", "read"])
def test_an_offer_that_another_node_deletes_while_it_is_read_is_gone(tmp_path, monkeypatch, call):
    first, second = Claims(tmp_path, "first"), Claims(tmp_path, "second")
    first.release(Offer("task", 2))
    with monkeypatch.context() as patch:
        patch.setattr(os, call, go_stale)
        assert second.released() == []


def test_the_command_finds_a_slot_gone_that_leaves_while_its_file_is_read(tmp_path, monkeypatch):
    claims = Claims(tmp_path, "first")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fstat", lambda _: go_stale(claims.leave()))
        assert operations.read([f"{tmp_path}/owners/first"], -100) == {}
