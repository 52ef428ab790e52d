"""Tasks are few, but never too few for the slots."""

import pytest

import clusterbench


@pytest.mark.parametrize(("workers", "least", "most"), [(1, 1000, 2000), (500, 4 * 4000, 8 * 4000)])
def test_a_plan_can_fill_its_workers_of_8_slots(tmp_path, workers, least, most):
    config = clusterbench.load_config({"command": "true", "repeats": 33_000, "workers": workers, "slots": 8})
    plan = clusterbench.deploy(config, tmp_path / "run", backend="local", dry_run=True).plan
    assert least <= len(plan.tasks) <= most
    assert plan.pools["slots8"].workers_for(len(plan.tasks)) == workers
