"""A sealed file of records is trusted unread, so only a whole and spotless one may bear the seal."""

import random

import pytest

from clusterbench.node.format.plan import Group
from clusterbench.node.format.records import TaskRecords
from clusterbench.node.format.seal import Sealer, is_sealed
from clusterbench.rundir.tally import tally_of

GROUPS = [Group(("a", "b"), 0, 1), Group(("c",), 0, 1)]
NAME = "0001-001-owner.jsonl"


def written(*outcomes):
    """The file of an attempt in which each of these points has ended so."""
    sealer, data = Sealer("version", GROUPS), b""
    for number, (point, status) in enumerate(outcomes):
        group = next(group.key for group in GROUPS if point in group.points)
        record = {"group": group, "point": point, "node": "n", "started": 100 + number, "log": [0, 0]}
        data += sealer.line({**record, "status": "started"})
        data += sealer.line({**record, "status": status, "seconds": 0.5, "reason": "why"})
    return data


PASSED = written(("b", "ok"), ("a", "ok"), ("c", "ok"))


def test_a_sealed_file_reads_as_it_would_line_by_line():
    files = {NAME: PASSED}
    assert is_sealed("version", files) and not is_sealed("another", files)
    sealed, plain = (tally_of(GROUPS, version, files) for version in ("version", "another"))
    assert vars(sealed) == vars(plain) | {"is_sealed": True}
    sealed, plain = (TaskRecords(files, version) for version in ("version", "another"))
    assert [sealed.counted(group).records for group in GROUPS] == [plain.counted(group).records for group in GROUPS]


@pytest.mark.parametrize(
    "files",
    [
        {NAME: written(("b", "ok"), ("a", "ok"))},
        {NAME: written(("b", "ok"), ("a", "failed"), ("c", "ok"))},
        {NAME: written(("b", "ok"), ("a", "interrupted"), ("b", "ok"), ("a", "ok"))},
        {NAME: PASSED, "0002-000-retry.jsonl": b""},
        {NAME: b""},
    ],
)
def test_anything_less_bears_none(files):
    assert not is_sealed("version", files)


def test_any_damage_breaks_it():
    generator = random.Random(0)
    for place in range(len(PASSED)):
        other = bytes([PASSED[place] ^ generator.randrange(1, 256)])
        for data in (PASSED[:place], PASSED[place + 1 :], PASSED[:place] + other + PASSED[place + 1 :]):
            assert not is_sealed("version", {NAME: data})
