"""`command` and `reader` are a whole config for the real programs."""

import socket

import pytest

from tests.lab import ROOT

pytestmark = pytest.mark.cluster


def measured(project, *labels):
    rows = [row for row in project.table("metrics") if row["metric"] != "seconds"]
    assert set(project.column("status")) == {"ok"}
    return {(row["metric"], *(row[label] for label in labels)): float(row["value"]) for row in rows}


@pytest.mark.parametrize("flags", ["", "--output-format=json", "--output-format=json --output=out.json"])
def test_fio(project, flags):
    project.deploy(f"""
        command: fio --name=mix --rw=randrw --bs=4k --size=1m --numjobs=2 {flags}
        reader: fio
        repeats: 1
    """)
    found = measured(project, "job", "operation")
    assert len(found) == 6
    for operation in ("read", "write"):
        assert found["bandwidth", "mix", operation] == pytest.approx(found["iops", "mix", operation] / 256, rel=0.03)


@pytest.mark.parametrize("flags", ["-P2 --format M", "--udp -P2 --json", "-P2 --timestamps --title east"])
def test_iperf3(project, flags):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    project.deploy(f"""
        command: |
          timeout 20 iperf3 --server --one-off --bind 127.0.0.1 --port {port} --forceflush >server.txt &
          until grep -q listening server.txt; do sleep 0.05; done
          iperf3 --client 127.0.0.1 --port {port} --time 1 --bitrate 50M {flags}
          wait
        reader: iperf3
        repeats: 1
        timeout: 30s
    """)
    assert measured(project)["bandwidth",] == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize("flags", ["", "--export-json hyperfine.json"])
def test_hyperfine(project, flags):
    project.deploy(f"""
        command: hyperfine --runs 2 {flags} 'sleep 0.02' 'sleep 0.1'
        reader: hyperfine
        repeats: 1
    """)
    found = measured(project, "command")
    assert 0.01 < found["time", "sleep 0.02"] < 5
    assert 0.05 < found["time", "sleep 0.1"] < 5


def test_hpcc(project):
    project.write("hpccinf.txt", (ROOT / "configs/hpccinf.txt").read_text())
    project.deploy("""
        command: hpcc
        reader: hpl
        templates: [hpccinf.txt]
        params: {n: [256], p: [1], q: [1]}
        env: {OMPI_MCA_btl: self, OMPI_MCA_ess_singleton_isolated: 1}
        repeats: 1
    """)
    assert 0.001 < measured(project)["gflops",] < 1000
