"""A plan's points, and the task files that are made of them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from clusterbench.node.format.plan import Group, Point, encode
from clusterbench.node.format.program_names import ProgramName, program_names

DEFAULTS = vars(Point(""))


def given(point: Point) -> dict[str, Any]:
    """Its fields without the defaults, so that task files stay small and a field that is added later changes no id."""
    return {name: value for name, value in vars(point).items() if value != DEFAULTS[name] or name == "label"}


class PackedPoints(Mapping[str, Point]):
    """By id. Each is kept as the JSON that its task file holds, which takes a seventh of a `Point`'s memory."""

    def __init__(self) -> None:
        self._packed: dict[str, bytes] = {}
        self._used_fields: set[str] = set()
        self.program_names: dict[str, ProgramName] = {}  # of all of them

    def __setitem__(self, key: str, point: Point) -> None:
        self._packed[key] = encode(fields := given(point))
        self._used_fields.update(fields)
        self.program_names.update(program_names(point))

    def __getitem__(self, key: str) -> Point:
        return Point(**json.loads(self._packed[key]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)

    def any_has(self, field: str) -> bool:
        """Whether some point has other than the default there."""
        return field in self._used_fields

    def having(self, field: str) -> Iterator[Point]:
        return (point for point in (self.values() if self.any_has(field) else ()) if getattr(point, field))

    def task_file(self, groups: Sequence[Group]) -> bytes:
        """What a worker reads of a task: its groups, and their points."""
        keys = {key: None for group in groups for key in group.points}
        points = b",".join(b'"%s":%s' % (key.encode(), self._packed[key]) for key in keys)
        return b'{"groups":%s,"points":{%s}}' % (encode(groups), points)
