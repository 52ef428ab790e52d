"""Why is it slower? Two variants' profiles, set against each other. They explain a verdict, and never change one."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import median
from typing import NamedTuple

from clusterbench.node.format.profiles import PERF
from clusterbench.questions.question import Answer, Evidence, Variants
from clusterbench.report.formats.csv_files import LabelColumns, Rows
from clusterbench.report.outline import Capacity, Column, Excerpt, Section, Sortable, last_lines
from clusterbench.report.tables import table, values
from clusterbench.run_results.model import Measurement, Profile, RunResults, label
from clusterbench.run_results.profiles import NO_SYMBOLS, launcher_of
from clusterbench.wording import clipped, counted, printable, short_hashes, some

MOST_CHANGES, MOST_NAMED, FIRST_ROWS = 3, 3, 5
# The headline names a function whose change is so many times its sampling error, and such a share of the whole change.
STANDARD_ERRORS, LEAST_SHARE = 3, 0.2
METHOD = (
    "CPU time in each function itself, without those that it calls, from one more run of each variant under perf, "
    "scaled to the measurements' median. One run is a hint and no verdict: small differences are noise."
)


class FunctionChange(NamedTuple):
    function: str
    base: float  # seconds
    new: float

    @property
    def difference(self) -> float:
        return self.new - self.base


@dataclass(frozen=True)
class ProfilePair:
    base: Profile
    new: Profile
    collected: RunResults

    @cached_property
    def changes(self) -> list[FunctionChange]:
        """The largest difference first."""
        base, new = self.base.functions, self.new.functions
        changes = (FunctionChange(name, base.get(name, 0.0), new.get(name, 0.0)) for name in {**new, **base})
        return sorted(changes, key=lambda each: -abs(each.difference))

    @property
    def problem(self) -> str:
        return self.new.problem or self.base.problem

    def time(self, seconds: float, sign: str = "") -> Sortable:
        """In one unit for all of its functions."""
        is_short = max(self.changes[0].base, self.changes[0].new) < 1
        return Sortable(f"{seconds * 1000:{sign},.1f} ms" if is_short else f"{seconds:{sign},.2f} s", seconds)

    def measured_change(self, field: str) -> float | None:
        """The difference of the variants' medians, of `seconds` or `cpu_seconds`. None if it was not recorded."""
        base, new = (_measured(self.collected, each, field) for each in (self.base, self.new))
        return None if base is None or new is None else new - base

    @property
    def has_other_wall_time(self) -> bool:
        """Whether the middle halves of the variants' times lie apart."""
        sides = (sorted(_values(self.collected, each, "seconds")) for each in (self.base, self.new))
        faster, slower = sorted(sides, key=median)
        return faster[-1 - len(faster) // 4] < slower[len(slower) // 4]

    def sampling_error(self, change: FunctionChange) -> float:
        """Of its difference, if the number of samples in a function is a Poisson count."""
        sides = (change.base, self.base), (change.new, self.new)
        return math.sqrt(sum(own * sum(side.functions.values()) / side.samples for own, side in sides if own))


def to_profile(evidence: Evidence) -> list[Variants]:
    """The few worst changes, among the benchmarks that have `profile`."""
    changed = (pair for answer in evidence.answers.values() for pair in answer.changed)
    return [pair for pair in changed if launcher_of(evidence.collected, pair.new.benchmark)][:MOST_CHANGES]


def profile_answer(evidence: Evidence) -> Answer | None:
    collected = evidence.collected
    pairs = [
        ProfilePair(_scaled(collected, base), _scaled(collected, new), collected)
        for answer in evidence.answers.values()
        for variants in answer.changed
        for new in collected.profiles
        if _is_of(new, variants.new)
        for base in collected.profiles
        if _is_of(base, variants.base)
    ]
    if not pairs:
        if not any(launcher_of(collected, each.name) for each in collected.benchmarks):
            return None
        due = "Not profiled yet; `clusterbench run` does that."
        return Answer(remarks=[due if to_profile(evidence) else "No change was found to profile."], is_verdict=False)
    sampled = [pair for pair in pairs if pair.new.launcher == PERF and not pair.problem]
    return Answer(
        headline=list(dict.fromkeys(sentence for pair in pairs for sentence in _sentences(pair))),
        sections=partial(_sections, pairs),
        tables={"profile": partial(_rows, sampled)} if sampled else {},
        warnings=[
            f"the files of {_name(each)} are over 1 GB, so these were not kept: {some(each.too_large)}"
            for each in collected.profiles
            if each.too_large
        ],
        is_verdict=False,
    )


def report_folder(profile: Profile) -> str:
    """Where a report has the profile's files."""
    name = re.sub(r"[^\w.=+]+", "-", _name(profile), flags=re.ASCII)[:100]
    return f"profile/{profile.folder.rpartition('/')[2]}-{name}"


def _scaled(collected: RunResults, profile: Profile) -> Profile:
    """To the measurements' median CPU time. One slow run would otherwise make the largest function look changed."""
    if not (profile.cpu_seconds and (usual := _measured(collected, profile, "cpu_seconds"))):
        return profile
    factor = usual / profile.cpu_seconds
    return replace(profile, functions={name: round(own * factor, 9) for name, own in profile.functions.items()})


def _measured(collected: RunResults, profile: Profile, field: str) -> float | None:
    return float(median(known)) if (known := _values(collected, profile, field)) else None


def _values(collected: RunResults, profile: Profile, field: str) -> list[float]:
    attempts = (each.counted for each in collected.measurements if each.values and _is_of(profile, each))
    return [value for each in attempts if each and (value := each.built_in(field)) is not None]


def _is_of(profile: Profile, measurement: Measurement) -> bool:
    return (profile.benchmark, profile.parameters) == (measurement.benchmark, measurement.parameters)


def _name(profile: Profile) -> str:
    """Its point, with a commit's short hash."""
    return short_hashes(label(profile.benchmark, profile.parameters.items()))


def _sentences(pair: ProfilePair) -> Iterator[str]:
    point = _name(pair.new)
    if pair.problem:
        yield f"Not profiled: {pair.problem}."
    elif pair.new.launcher != PERF:
        is_kept = pair.new.kept or pair.base.kept
        yield "The profiler's files are in profile/." if is_kept else "The profiler left no file in the working folder."
    else:
        yield from _causes(pair, point)


def _causes(pair: ProfilePair, point: str) -> Iterator[str]:
    """One run's noise must not be named as the cause, so what the many measurements say comes first."""
    wall, cpu = pair.measured_change("seconds") or 0, pair.measured_change("cpu_seconds")
    largest = abs(pair.changes[0].difference) if pair.changes else 0
    if cpu is not None and abs(cpu) < LEAST_SHARE * abs(wall) and largest < abs(wall) and pair.has_other_wall_time:
        yield f"In {point}, the CPU time has hardly changed; the difference is in waiting, which perf does not see."
        return
    least = LEAST_SHARE * max(largest, abs(wall if cpu is None else cpu))
    large = [each for each in pair.changes[:MOST_NAMED] if abs(each.difference) >= least]
    named = [each for each in large if abs(each.difference) >= STANDARD_ERRORS * pair.sampling_error(each)]
    whose = "rank 0's" if pair.collected.keys_of(pair.new.benchmark).get("mpi") else "the"
    if large and not named:
        yield f"In {point}, perf has too few samples to name a function; give the command more work."
        return
    if not named:
        yield f"In {point}, no one function explains the change; profile.csv has {whose} CPU time in each."
        return
    spans = (f"{clipped(each.function, 80)} ({pair.time(each.base)} to {pair.time(each.new)})" for each in named)
    yield f"In {point}, {whose} CPU time changed most in {', '.join(spans)}."
    if any(each.function.endswith(NO_SYMBOLS) for each in named):
        yield "To see the functions in a file without symbols, build it without `strip` or `-s`."


def _sections(pairs: Sequence[ProfilePair], capacity: Capacity) -> Iterator[Section]:
    for pair in pairs:
        title = printable(f"Profile of {_name(pair.new)}", 200) if pairs[1:] else "Profile"
        section = Section(title, notes=[printable(f"{_name(pair.new)} against {_name(pair.base)}", 400)])
        for each in (pair.base, pair.new):
            if each.kept:
                section.notes = [*section.notes, f"{report_folder(each)} has {counted(each.kept, 'file')}."]
        if failed := next((each for each in (pair.new, pair.base) if each.problem), None):
            log = last_lines(failed.log_tail, capacity.log_lines)
            section.excerpts = [Excerpt(printable(failed.problem, 400), [], log)]
        elif pair.changes:
            rows = (
                [each.function, pair.time(each.base), pair.time(each.new), pair.time(each.difference, "+")]
                for each in pair.changes[: capacity.rows if capacity.full else FIRST_ROWS]
            )
            columns = [Column("function", "code"), *values("base", "new"), Column("difference", "value", main=True)]
            section.table, section.method = table(columns, rows, len(pair.changes), "profile.csv"), METHOD
        yield section


def _rows(pairs: Sequence[ProfilePair]) -> Rows:
    """The parameters are those of the variant that is set against the base."""
    labelling = LabelColumns(name for pair in pairs for name in pair.new.parameters)
    yield labelling.header("function", "base_seconds", "new_seconds")
    rows = [(pair.new, change) for pair in pairs for change in pair.changes]
    for profile, change in sorted(rows, key=lambda row: -abs(row[1].difference)):
        yield [*labelling.cells(profile.benchmark, profile.parameters), *change]
