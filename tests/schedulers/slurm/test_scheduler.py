"""Answers that the test cluster's Slurm cannot be made to give."""

import pytest

from clusterbench.config.keys.values import clock_time
from clusterbench.schedulers.slurm.scheduler import SlurmScheduler


@pytest.mark.parametrize(("state", "is_live"), [("SUSPENDED", True), ("NEW_IN_2030", True), ("OUT_OF_MEMORY", False)])
def test_a_state_is_live_unless_it_is_known_to_be_an_end(state, is_live):
    listing = f"CLUSTER: other\nsomeone|else|s|job\ncb-tag-gpu-a-1-slots8-12|7_3|9|{state}|gpu-a-1|main|N/A|None\n"
    (job,) = SlurmScheduler(None, "/run", ["tag"]).parse(listing)
    assert (job.id, job.name.pool, job.name.round, job.is_live) == ("7_3", "gpu-a-1-slots8", 12, is_live)


@pytest.mark.parametrize(
    ("reason", "may_be_stuck"),
    [
        ("QOSMaxWallDurationPerJobLimit", True),
        ("AssocMaxGRESPerJob", True),
        ("QOSMaxJobsPerUserLimit", False),
        ("ReqNodeNotAvail, UnavailableNodes:a[1-2]", False),
        ("SomethingNew", False),
        ("JobHeldAdmin", False),
    ],
)
def test_only_reasons_that_never_clear_may_leave_a_job_stuck(reason, may_be_stuck):
    (job,) = SlurmScheduler(None, "/run", ["tag"]).parse(f"cb-tag-slots1-1|7_0|7|PENDING||main|N/A|{reason}")
    assert job.may_be_stuck == may_be_stuck
    assert reason in job.reason


def test_a_time_limit_has_one_spelling():
    assert [clock_time(seconds) for seconds in (5400, 90061, 0.5)] == ["0-01:30:00", "1-01:01:01", "0-00:00:01"]
