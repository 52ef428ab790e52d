"""The test cluster has the cgroups of the machine that it runs on, so the other version is read from a copy."""

import pytest

from clusterbench.node.system import memory

VERSION_1 = {
    "/proc/self/cgroup": "5:cpu:/\n4:memory:/slurm/job_1/step_0/task_0\n0::/",
    "memory/slurm/job_1/step_0/memory.limit_in_bytes": "419430400",
    "memory/slurm/job_1/step_0/task_0/memory.limit_in_bytes": "9223372036854771712",
    "memory/slurm/job_1/step_0/task_0/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 2",
}
VERSION_2 = {
    "/proc/self/cgroup": "0::/slurmstepd.scope/job_1/step_0/user/task_0",
    "slurmstepd.scope/job_1/memory.max": "419430400",
    "slurmstepd.scope/job_1/memory.events": "oom 9\noom_kill 9",
    "slurmstepd.scope/job_1/step_0/user/task_0/memory.max": "max",
    "slurmstepd.scope/job_1/step_0/user/task_0/memory.events": "max 70\noom 3\noom_kill 2\noom_group_kill 0",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_the_limit_is_the_least_above_us_and_the_kills_are_our_own(files, monkeypatch):
    monkeypatch.setattr(memory, "read_text", lambda path: files.get(str(path).removeprefix("/sys/fs/cgroup/"), ""))
    monkeypatch.setattr(memory, "_groups", memory._groups.__wrapped__)
    monkeypatch.setattr(memory, "_counter_files", memory._counter_files.__wrapped__)
    assert (memory.limit(), memory.counters().kills) == (400, 2)
