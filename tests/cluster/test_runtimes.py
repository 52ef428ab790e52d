"""One contract, held by Docker, rootless Podman and Apptainer alike."""

import os
import signal
import statistics
from itertools import pairwise

import pytest

from tests.lab import UID, wait_until
from tests.project import UNJUDGED, processes, slots_of

pytestmark = [pytest.mark.cluster, pytest.mark.parametrize("runtime", ["docker", "podman", "apptainer"])]


def test_a_command_finds_the_same_surroundings(on_cluster, busybox, runtime):
    on_cluster.write("image/Dockerfile", f'FROM {busybox}\nARG LIB\nENV FROM_IMAGE=$LIB\nUSER 12\nENTRYPOINT ["false"]')
    on_cluster.write("data/input", "mounted")
    on_cluster.write("note", "{{ lib }}")
    output = on_cluster.deploy(
        f"""
        runtime: {runtime}
        image: {{build: image, args: {{LIB: '{{{{ lib }}}}'}}}}
        params: {{lib: [a, b]}}
        mounts: ['data:/data:ro', '.:/out']
        templates: [note]
        env: {{TEXT: 'it''s $(a), "b"'}}
        prepare: echo $FROM_IMAGE >built
        before: touch $HOME/writable $TMPDIR/writable
        command: |
          echo seen: $FROM_IMAGE $(ls) $(cat built note) $(cat /data/input) $(id -u) "$TEXT" ${{LEAK-none}}
          if touch /data/new; then exit 9; fi
          touch kept /out/made-$CLUSTERBENCH_SLOT
          echo place: $CLUSTERBENCH_SLOT $CUDA_VISIBLE_DEVICES $(grep Cpus_allowed_list /proc/self/status | cut -f2)
        artifacts: [kept]
        each_node: true
        slots: 2
        slurm: {{gpus: 2, nodelist: 'node[1-2]'}}
        """,
        UNJUDGED,
        env={"LEAK": "leaked"},
    )
    assert on_cluster.statuses() == {"ok": 8}, output
    assert set(on_cluster.printed()) == {
        f'{lib} built note {lib} {lib} mounted {UID} it\'s $(a), "b" none' for lib in "ab"
    }
    assert set(on_cluster.printed("place: ")) == {"0 0 0", "1 1 1"}
    assert (on_cluster.folder / "made-0").stat().st_uid == UID
    assert {path.stat().st_uid for path in on_cluster.run.glob("Results/*/*/*/kept")} == {UID}
    assert len(list(on_cluster.run.glob("Image/*.tar.gz"))) == 2
    assert len(list(on_cluster.run.glob("Image/*.sif"))) == (2 if runtime == "apptainer" else 0)
    assert {record["runtime"].split()[0] for record in on_cluster.records("ok")} == {runtime}


def test_workdir_and_the_files_that_are_read_are_as_on_the_host(on_cluster, busybox, runtime):
    on_cluster.deploy(
        f"""
        runtime: {runtime}
        image: {busybox}
        workers: 1
        workdir: '@HERE@/fast disk'
        params: {{n: [1, 2, 3]}}
        command: |
          echo "seen: $PWD"
          echo '{{"iops": {{{{ n }}}}}}' >out.json
        metrics: {{iops: {{json: iops, file: out.json}}}}
        expect: {{regex: '[12]', file: out.json}}
        reject: {{regex: '2', file: out.json}}
        """,
        status=1,
    )
    assert on_cluster.column("status") == ["ok", "failed", "failed"]
    assert on_cluster.column("iops") == ["1.0", "", ""]
    disk = on_cluster.folder / "fast disk"
    assert [folder.startswith(f"{disk}/") for folder in on_cluster.printed()] == [True] * 3
    wait_until(lambda: not list(disk.iterdir()))


def test_exit_statuses_timeouts_and_leftovers_are_as_on_the_host(on_cluster, busybox, runtime):
    nap = f"{os.getpid()}.1"
    output = on_cluster.deploy(
        f"""
        runtime: {runtime}
        image: {busybox}
        workers: 1
        retries: 0
        timeout: 3s
        benchmarks:
          fails: {{command: printf 'last words'; exit 7}}
          hangs: {{command: trap '' TERM; setsid sleep {nap} & sleep {nap}}}
          litters: {{command: 'test $(pidof sleep | wc -w) = 0; setsid sleep {nap} &', repeats: 2}}
          nothing: {{command: 'true', repeats: 20}}
        """,
        status=1,
    )
    assert on_cluster.column("status") == ["failed", "timeout"] + ["ok"] * 22
    assert "status 7" in output and "last words" in output
    assert not processes("sleep", nap)
    # Against the same run's container starts, which come between the measurements that end their container.
    trivial = statistics.median(map(float, on_cluster.column("seconds")[4:]))
    records = sorted(
        (record for record in on_cluster.records() if "seconds" in record), key=lambda record: record["started"]
    )
    assert trivial < max(b["started"] - a["started"] - a["seconds"] for a, b in pairwise(records)) / 2


@pytest.mark.parametrize("ending", ["SIGKILL", "scancel"])
def test_no_container_outlives_its_worker(on_cluster, lab, busybox, runtime, ending):
    nap = f"{os.getpid()}.2"
    command = f"trap '' TERM; test ! -e /out/done || exit 0; setsid sleep {nap} & sleep {nap}; true"
    on_cluster.deploy(f"runtime: {runtime}\nimage: {busybox}\nmounts: ['.:/out']\ncommand: {command}", "--detach")
    wait_until(lambda: len(processes("sleep", nap)) == 2)
    node = on_cluster.records()[0]["node"]
    on_cluster.write("done", "")
    if ending == "SIGKILL":
        os.kill(*slots_of(on_cluster), signal.SIGKILL)
    else:
        lab.run("scancel", "--me")
    wait_until(lambda: not processes("sleep", nap), 15)
    wait_until(lambda: not lab.run("docker", "ps", "--all", "--quiet", host=node))


@pytest.mark.parametrize("shell", ["with sh", "without sh"])
def test_without_a_command_the_entry_point_runs(on_cluster, busybox, runtime, shell):
    bare = f"FROM scratch\nCOPY --from={busybox} /bin/busybox /bin/busybox\nWORKDIR /bin"
    base = f"FROM {busybox}\nWORKDIR /bin" if shell == "with sh" else bare
    script = "echo seen: $PWD $A"
    on_cluster.write("image/Dockerfile", f'{base}\nENTRYPOINT ["/bin/busybox", "sh"]\nCMD ["-c", "{script}"]')
    on_cluster.deploy(f"runtime: {runtime}\nimage: {{build: image}}\nenv: {{A: b}}")
    assert on_cluster.printed() == ["/bin b"]


def test_a_services_memory_and_time_are_those_of_its_container(on_cluster, busybox, runtime):
    holding = "awk 'BEGIN { s = 1; while (length(s) < 6e7) s = s s; system(\"touch /out/held\"); while (1) {} }'"
    on_cluster.write("serve", f"({holding} &); env -i sleep 600")
    on_cluster.deploy(f"""
        runtime: {runtime}
        image: {busybox}
        mounts: ['.:/out']
        service: {{command: sh /out/serve, ready: test -e /out/held}}
        command: sleep 1
        metrics: {{service_peak_memory: {{unit: MiB}}, service_cpu_seconds: {{}}}}
    """)
    (row,) = on_cluster.table()
    assert 64 < float(row["service_peak_memory"]) < 200 and 0.1 < float(row["service_cpu_seconds"]) < 3
