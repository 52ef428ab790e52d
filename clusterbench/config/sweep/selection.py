"""Choosing part of a suite, as `--tag` and `--where` do."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from clusterbench.errors import UsageError


class Selection:
    def __init__(self, tags: Sequence[str] = (), where: Sequence[str] = ()) -> None:
        self._tags = [tag.split(",") for tag in tags]
        self.patterns = patterns_by_name(where)
        self._benchmarks = self.patterns.pop("benchmark", ["*"])
        self.text = " ".join([*(f"--tag {tag}" for tag in tags), *(f"--where {condition}" for condition in where)])

    def has_benchmark(self, name: str, tags: Collection[str]) -> bool:
        return matches(name, self._benchmarks) and all(not set(any_of).isdisjoint(tags) for any_of in self._tags)


def patterns_by_name(where: Iterable[str]) -> dict[str, list[str]]:
    """A value must match one of its name's patterns."""
    patterns = defaultdict(list)
    for condition in where:
        name, equals, pattern = condition.partition("=")
        if not equals:
            raise UsageError(f"--where {condition}: is not NAME=VALUE; write it as in n=256 or benchmark='osu*'")
        patterns[name].append(pattern)
    return patterns


def matches(value: str, patterns: Sequence[str]) -> bool:
    return any(value == pattern or fnmatchcase(value, pattern) or _abbreviates(pattern, value) for pattern in patterns)


def _abbreviates(short: str, full: str) -> bool:
    """Whether `full` is a commit's hash, and `short` seven or more of its first digits."""
    return len(short) >= 7 and full.startswith(short) and bool(re.match("[0-9a-f]{40}", full))
