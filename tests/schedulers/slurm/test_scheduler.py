"""Answers that the test cluster's Slurm cannot be made to give."""

from unittest.mock import MagicMock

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


@pytest.mark.parametrize("state", ["REQUEUE_HOLD", "SPECIAL_EXIT"])
def test_a_job_that_is_requeued_and_held_is_pending_and_may_be_released(state):
    (job,) = SlurmScheduler(None, "/run", ["tag"]).parse(f"cb-tag-slots1-1|7_0|7|{state}||main|N/A|JobHeldUser")
    assert (job.is_pending, job.may_be_stuck) == (True, False)
    assert "scontrol release" in job.reason


@pytest.mark.parametrize("partitions", ["main", "main,short"])
def test_a_job_whose_reservation_has_ended_is_stuck(partitions):
    scheduler = SlurmScheduler(None, "/run", ["tag"])
    (job,) = scheduler.parse(f"cb-tag-slots1-1|7_0|7|RESV_DEL_HOLD||{partitions}|N/A|JobHeldAdmin")
    assert job.is_pending and job.may_be_stuck and scheduler.is_stuck(MagicMock(), job)
    assert "its reservation has ended" in job.reason


def test_a_time_limit_has_one_spelling():
    assert [clock_time(seconds) for seconds in (5400, 90061, 0.5)] == ["0-01:30:00", "1-01:01:01", "0-00:00:01"]
