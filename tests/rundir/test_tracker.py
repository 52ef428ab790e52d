import clusterbench
from clusterbench.hosts import operations
from clusterbench.rundir.address import open_run
from clusterbench.rundir.tracker import Tracker


def test_a_poll_reads_only_what_is_new_and_no_finished_task_again(project, monkeypatch):
    path = project.write("c.yaml", "command: 'true'\nrepeats: 6\ntask_size: 2")
    clusterbench.deploy(clusterbench.load_config(path), project.run, backend="local")
    clusterbench.run(project.run)
    records = next(project.run.glob("Results/task_0001/*.jsonl"))
    whole = records.read_bytes()
    records.write_bytes(whole[:-10])
    with open_run(project.run) as directory:
        tracker = Tracker(directory, plan := directory.plan(), directory.index(plan))
        tracker.poll(list_jobs=False)
        assert tracker.left == 1
        records.write_bytes(whole)
        reads, read = [], operations.read
        monkeypatch.setattr(operations, "read", lambda paths, start: reads.append((paths, start)) or read(paths, start))
        tracker.poll(list_jobs=False)
        tracker.poll(list_jobs=False)
    assert reads == [([str(records)], whole.rindex(b"\n", 0, -1) + 1)]
    assert tracker.left == 0
