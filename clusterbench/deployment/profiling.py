"""`--profile`: after the measurements, run the variants of the worst changes once more, each under a profiler."""

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from clusterbench.deployment.visit import planned_point, visit_command
from clusterbench.errors import ClusterbenchError
from clusterbench.findings.profile import to_profile
from clusterbench.findings.run import analyse
from clusterbench.hosts import operations
from clusterbench.node.faults import last_lines
from clusterbench.node.format.plan import WORK, Plan
from clusterbench.node.format.profiles import OUTCOME, PERF, PROFILES
from clusterbench.progress import Progress
from clusterbench.run_results.load import load_whole
from clusterbench.run_results.measurements import point_of
from clusterbench.run_results.model import Measurement, Profile
from clusterbench.run_results.profiles import STORE, launcher_of, store_profiles, stored_profiles, with_report
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.inputs import require_inputs
from clusterbench.rundir.secrets import require_secrets
from clusterbench.rundir.tracker import Tracker
from clusterbench.schedulers.scheduler import secrets_of
from clusterbench.wording import counted
from clusterbench.workloads.registry import outputs_of

# Samples in a second of CPU time. A longer command gets fewer, which disturbs it less, and keeps perf's file small.
HIGHEST_FREQUENCY, LOWEST_FREQUENCY, ENOUGH_SAMPLES = 19_997, 9, 50_000
# Starts a visit in the background on the host, and prints the id of the process that guards it. That one ends the
# visit if our own process or the request goes away, so that no profile outlives its command and disturbs a measurement.
START = """\
{
    set -m
    "${@:2}" &
    while kill -0 $! && kill -0 $PPID && [[ -e $1/request.json ]]; do sleep 0.2; done 2>/dev/null
    kill -- -$! 2>/dev/null
    wait
    : >"$1/ended"
} </dev/null >"$1/output" 2>"$1/errors" &
echo $!"""
IS_RUNNING = 'kill -0 "$0" && [ ! -e "$1/ended" ]'
SERVICE = "perf would see only the client of a `service`; profile the server from `clusterbench shell`"


def profile_changes(tracker: Tracker, progress: Progress) -> None:
    """What goes wrong is left for the report to say, so that it never costs the verdict."""
    directory, plan = tracker.directory, tracker.plan
    results, _ = load_whole(tracker, outputs_of(plan), patience=directory.delay(plan), hide_secrets=False)
    chosen = {point_of(each): each for pair in to_profile(analyse(results).evidence) for each in pair}
    profiles = {
        point: Profile(each.benchmark, each.parameters, launcher_of(results, each.benchmark))
        for point, each in chosen.items()
    }
    done = {point: each.launcher for point, each in stored_profiles(directory).items() if not each.problem}
    if not chosen or done == {point: each.launcher for point, each in profiles.items()}:
        return
    progress.say(f"Profiling {counted(len(chosen), 'variant')}.")
    folder = f"{PROFILES}/{secrets.token_hex(4)}"
    for number, point in enumerate(profiles, 1):
        profiles[point] = replace(profiles[point], folder=f"{folder}/{number}")
    try:
        require_inputs(directory, plan)
        profiles = dict(_run_all(tracker, chosen, profiles))
        store_profiles(directory, {point: profiles[point] for point in chosen})
        earlier = {f"{PROFILES}/{name}" for name in directory.names(PROFILES)} - {folder, STORE}
        directory.host.call(operations.remove, [directory.path(name) for name in earlier])
    except (ClusterbenchError, OSError) as error:
        progress.warn(f"nothing was profiled: {error}")


def _run_all(
    tracker: Tracker, chosen: Mapping[str, Measurement], profiles: Mapping[str, Profile]
) -> Iterator[tuple[str, Profile]]:
    """The variants of a change share a pool, so they run on one node, back to back."""
    directory, plan = tracker.directory, tracker.plan
    tasks = {task.name: task for task in plan.tasks}
    requests: dict[str, dict[str, Any]] = defaultdict(dict)  # by pool and point
    for key, measurement in chosen.items():
        task, profile = tasks[measurement.task], profiles[key]
        point = planned_point(directory, plan, task, key)
        if profile.launcher == PERF and point.get("service"):
            yield key, replace(profile, problem=SERVICE)
        else:
            asked = {"launcher": profile.launcher, "folder": profile.folder, "frequency": _frequency(measurement)}
            requests[task.pool][key] = {"point": point, **asked}
    for pool, request in requests.items():
        try:
            outcomes, errors = _visit(directory, plan, pool, request)
        except ClusterbenchError as error:
            outcomes, errors = {}, str(error)
        for key in request:
            outcome = outcomes.get(key, {"problem": f"its job has failed: {last_lines(errors) or 'it was ended'}"})
            profile = with_report(profiles[key], outcome.pop("report", ""))
            yield key, replace(profile, **outcome)


def _frequency(measurement: Measurement) -> int:
    attempt = measurement.counted
    seconds = max(1.0, (attempt and (attempt.built_in("cpu_seconds") or attempt.seconds)) or 0)
    return max(LOWEST_FREQUENCY, min(HIGHEST_FREQUENCY, round(ENOUGH_SAMPLES / seconds)))


def _visit(directory: RunDirectory, plan: Plan, pool: str, request: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The outcome of each point that has one, and the job's error output."""
    host, folder = directory.host, f"{WORK}/profile-{secrets.token_hex(4)}"
    require_secrets(plan.secrets, host)
    try:
        argv = visit_command(directory, plan, pool, folder, {"profile": request}, patience=plan.node_wait)
        start = ["bash", "-c", START, "bash", directory.path(folder), *argv]
        guard = host.call(operations.run_once, start, variables=secrets_of(plan))[1].strip()
        while host.call(operations.run, ["sh", "-c", IS_RUNNING, guard, directory.path(folder)])[0] == 0:
            time.sleep(0.3)
        found = directory.read(names := [f"{folder}/output", f"{folder}/errors"])
    finally:
        host.call(operations.discard, [directory.path(folder)], directory.path(f"{WORK}/.trash"))
    output, errors = (found.get(name, b"").decode(errors="replace") for name in names)
    whole_lines = output.split("\n")[:-1]
    return dict(json.loads(line.removeprefix(OUTCOME)) for line in whole_lines if line.startswith(OUTCOME)), errors
