"""`each_pair` on a real Slurm: six nodes on three leaf switches."""

import contextlib
from itertools import combinations

import pytest

from tests.lab import Lab, wait_until
from tests.project import COMPLETE, Project

pytestmark = pytest.mark.cluster
NODES = [f"node{number}" for number in range(1, 7)]

# The sender's limit keeps the rate steady on shared CPUs.
IPERF3 = """
    each_pair: all
    slurm: {nodelist: 'node[1-5]'}
    timeout: 30s
    command: |
      if [ "$CLUSTERBENCH_RANK" = 0 ]; then exec iperf3 --server --one-off >/dev/null; fi
      until iperf3 --client "$CLUSTERBENCH_PEER" --time 1 --bitrate 80M --length 8K >client.txt 2>&1; do sleep 0.1; done
      cat client.txt
    reader: iperf3
"""


def scripted(cases="", keys="each_pair: all"):
    """Rank 1 prints a rate of 100, unless one of the shell's `cases` for its pair does otherwise."""
    return f"""
        {keys}
        command: |
          [ "$CLUSTERBENCH_RANK" = 1 ] || exit 0
          echo "seen: $CLUSTERBENCH_PEER,$CLUSTERBENCH_NODE $CLUSTERBENCH_NODES"
          case $CLUSTERBENCH_NODES in {cases} esac
          echo "rate ${{rate-100}}"
        metrics: {{rate: {{regex: 'rate (\\d+)', better: higher}}}}
    """


@pytest.fixture(scope="module")
def fabric():
    with Lab(1, nodes=6, leaf_size=2, docker=0) as lab:
        yield lab


@pytest.fixture
def project(fabric):
    yield Project(fabric.folder(), fabric)
    fabric.drain_queue()


@contextlib.contextmanager
def throttled(lab, receiver, sender):
    rule = f"add rule ip slow in ip saddr {sender} limit rate over 2 mbytes/second burst 64 kbytes drop"
    chain = "add chain ip slow in { type filter hook input priority 0; }"
    lab.run("nft", f"add table ip slow; {chain}; {rule}", host=receiver, root=True)
    try:
        yield
    finally:
        lab.run("nft", "delete table ip slow", host=receiver, root=True)


def verdicts(project, table="links"):
    """Those that are not ok."""
    names = ("node", "peer") if table == "links" else ("node",)
    rows = [row for row in project.table(table) if row["verdict"] != "ok"]
    return {",".join(row[name] for name in names): row["verdict"] for row in rows}


def pairs_with(node):
    return [",".join(pair) for pair in combinations(NODES, 2) if node in pair]


def jobs(project):
    return {record["job"] for record in project.records("ok")}


def test_iperf3_finds_a_link_that_is_really_throttled(project):
    with throttled(project.lab, "node2", "node4"):
        output = project.deploy(IPERF3, status=3)
    assert "a bad link: between node2 and node4" in output and "--exclude" not in output
    assert verdicts(project) == {"node2,node4": "slow"} and verdicts(project, "nodes") == {}
    assert len(project.table("links")) == 10 and len(jobs(project)) == 1
    assert project.column("node_list").count("node2,node4") == 3


def test_quick_names_a_bad_switch_from_slurms_topology(project):
    config = scripted("node5,node6) ;; *node[56]*) rate=70 ;;", "each_pair: quick")
    output = project.deploy(config, status=3)
    assert "a bad switch: leaf3 (30% slower)" in output and "--exclude=node[5-6]" in output
    assert "quick cannot see" in output
    assert verdicts(project, "nodes") == {"node5": "slow", "node6": "slow"}
    assert all(len(set(line.split())) == 1 for line in project.printed())
    assert "unknown" not in project.column("hardware", "nodes")
    measured = len(project.records("ok"))
    assert f"Reusing {measured} earlier" in project.deploy(None, "--deploy-only")
    project.deploy(None, "--set=each_pair=all", status=3)
    assert len(project.table("links")) == 15
    assert len(project.records("ok")) == len(project.table())


def test_a_pair_that_hangs_or_fails_costs_the_others_nothing(project):
    config = scripted("node1,node2) sleep 999 ;; node3,node5) exit 7 ;; *node6*) rate=50 ;;")
    output = project.deploy(config, "--set=timeout=3s", "--set=retries=0", status=1)
    assert "a bad node: node6" in output and "2 bad links" in output and "--exclude=node6" in output
    expected = {"node1,node2": "failed", "node3,node5": "failed"} | dict.fromkeys(pairs_with("node6"), "slow")
    assert verdicts(project) == expected and verdicts(project, "nodes") == {"node6": "slow"}
    spans = [(record["started"], record["ended"], record["node_list"].split(",")) for record in project.records("ok")]
    overlapping = [(one[2], other[2]) for one, other in combinations(sorted(spans), 2) if other[0] < one[1]]
    assert overlapping and all(set(one).isdisjoint(other) for one, other in overlapping)
    assert len(jobs(project)) == 1


def test_a_busy_node_is_untested_and_a_later_run_measures_just_that(project):
    lab = project.lab
    blocker = lab.run("sbatch", "--parsable", "--exclusive", "--nodelist=node3", "--wrap=sleep 999").strip()
    wait_until(lambda: lab.queue("%T") == ["RUNNING"])
    output = project.deploy(scripted("*node6*) rate=50 ;;"), "--set=node_wait=2s", status=1)
    assert "a bad node: node6" in output and "5 pairs untested" in output
    assert verdicts(project, "nodes") == {"node3": "untested", "node6": "slow"}
    before = [record["started"] for record in project.records("ok")]
    lab.run("scancel", blocker)
    project.clusterbench("run", project.run, status=None)
    project.clusterbench("results", project.run, status=3)
    later = [record["node_list"] for record in project.records("ok") if record["started"] not in before]
    assert sorted(later) == pairs_with("node3") and verdicts(project, "nodes") == {"node6": "slow"}


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_an_mpi_program_runs_on_each_pair(project, launcher):
    project.clusterbench("init", "pingpong", "example")
    assignments = [
        "each_pair=all",
        "repeats=1",
        "command=./pingpong 2; echo seen: $CLUSTERBENCH_NODE $CLUSTERBENCH_PEER",
    ]
    assignments += [f"mpi.launcher={launcher}", "slurm.nodelist=node[3-5]", "env.OMPI_MCA_mpi_yield_when_idle=1"]
    project.deploy("example/pingpong.yaml", *(f"--set={text}" for text in assignments), status=COMPLETE)
    assert set(project.statuses()) == {"ok"}
    assert set(project.printed()) == {f"{one} {other}" for one in NODES[2:5] for other in NODES[2:5] if one != other}


def test_rank_0_is_found_whatever_the_nodelists_order_and_though_names_do_not_resolve(project):
    def rename(old, new):
        for node in NODES[:3]:
            edit = f"hosts=$(sed '/ {node}$/!s/ {old}/ {new}/' /etc/hosts); echo \"$hosts\" >/etc/hosts"
            project.lab.run("sh", "-c", edit, host=node, root=True)

    config = """
        each_pair: all
        slurm: {nodelist: 'node3,node1,node2'}
        mpi: {launcher: torch}
        timeout: 10s
        retries: 0
        command: |
          [ "$RANK" = 0 ] || until echo "$CLUSTERBENCH_NODE" | nc "$MASTER_ADDR" "$MASTER_PORT"; do sleep 0.1; done
          [ "$RANK" = 1 ] || echo "seen: $CLUSTERBENCH_NODE,$(nc -l -p "$MASTER_PORT" < <(sleep 1))"
        metrics: {one: {formula: '1'}}
    """.replace("nc ", "busybox nc ")
    rename("node", "host")
    try:
        project.lab.run("getent", "hosts", "node1", host="node2", status=2)
        project.deploy(config)
    finally:
        rename("host", "node")
    pairs = [f"{row['node']},{row['peer']}" for row in project.table("links")]
    assert sorted(project.printed()) == sorted(pairs) == ["node1,node2", "node1,node3", "node2,node3"]


def test_the_acceptance_example_tests_the_nodes_and_then_the_fabric(project):
    project.clusterbench("init", "acceptance", "example")
    sizes = ["memory.vars.elements=100000", "hpl.vars.n=128", "disk.vars.size=4m", "fabric.vars.duration=1"]
    flags = ["--set=repeats=1", "--set=slurm.nodelist=node[1-3]", *(f"--set=benchmarks.{text}" for text in sizes)]
    project.deploy("example/acceptance.yaml", *flags, status=COMPLETE)
    assert set(project.statuses()) == {"ok"} and sorted(project.column("node", "nodes")) == NODES[:3]
    assert set(project.column("benchmark")) == {"memory", "hpl", "disk", "fabric"}
    surveys = [record for record in project.records("ok") if "peer" in record or not record["repeat"]]
    records = sorted(surveys, key=lambda record: record["started"])
    assert ["peer" in record for record in records] == [False] * 9 + [True] * (len(records) - 9)
    assert all(record["kernel"] and record["peer"]["kernel"] for record in records[9:])


@pytest.mark.waits
def test_a_node_that_dies_is_untested_and_the_job_goes_on(project):
    config = scripted("*node6*) touch @HERE@/reached; sleep 999 ;;")
    running = project.start_deploy(config, "--set=timeout=4s")
    wait_until((project.folder / "reached").exists)
    project.lab.control("stop-node", "6")
    try:
        project.finish(running, status=1)
    finally:
        project.lab.control("start-node", "6")
    assert verdicts(project) == dict.fromkeys(pairs_with("node6"), "untested")
    assert verdicts(project, "nodes") == {"node6": "untested"} and len(jobs(project)) == 1
    assert project.statuses() == {"ok": 10, "missing": 5}
