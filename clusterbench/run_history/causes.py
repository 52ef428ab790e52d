"""What to look into when a series has shifted: the commits, and all else that changed at that time."""

import shlex
from collections.abc import Sequence

from clusterbench.analysis.provenance import Difference, differences
from clusterbench.questions.registry import question_of
from clusterbench.run_history.runs import Run
from clusterbench.run_history.trends import LevelChange
from clusterbench.wording import short_hashes


def also_changed(before: Run, after: Run) -> list[Difference]:
    """References change no value, and so are left out."""
    return [
        each for each in differences(before.setting, after.setting) if not each.what.startswith("config.references")
    ]


def bisect_command(shift: LevelChange, runs: Sequence[Run]) -> str:
    """Empty unless the runs on the two sides have different commits. A drift has no one commit to find."""
    good, bad = (runs[run].labels.get("commit") for run in (shift.last_run_before, shift.first_run_after))
    if shift.kind == "drift" or shift.signal.basis == "baseline" or not good or not bad or good == bad:
        return ""
    if good.endswith("-dirty") or bad.endswith("-dirty"):
        return ""  # the change may lie in edits that no commit holds
    series, setting = shift.series, runs[shift.first_run_after].setting
    benchmark = next(each for each in setting.benchmarks if each.name == series.benchmark)
    if question_of(benchmark).chooses_points:
        return ""  # it has no one point to follow
    config = setting.provenance.get("config", {})
    file = "CONFIG" if "name" in config else f"{setting.name}.yaml"  # a run is named after its file, by default
    point = {"benchmark": series.benchmark} if "benchmarks" in config else {}
    point |= series.parameters
    if "against" in config and benchmark.comparison:  # the flag has added that parameter, and so the file lacks it
        point.pop(benchmark.comparison.parameter, None)
    where = [word for name, value in point.items() for word in ("--where", f"{name}={value}")]
    folder = f"bisect-{bad[:12].replace('/', '-')}"
    span = short_hashes(f"{good}..{bad}")
    return shlex.join(["clusterbench", "bisect", file, folder, span, "--metric", series.metric.name, *where])
