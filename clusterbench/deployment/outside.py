"""What a run depends on besides its config and files: programs, the loaded modules or venv, and the login shell.

Each has a generation, which a deploy raises when it finds a change. That enters the ids of the points that it touches,
so they are measured anew. Generation 0 enters no id, so what was measured before the first look is reused.
"""

from collections.abc import Mapping
from dataclasses import replace

from clusterbench.config.load import Config
from clusterbench.deployment.preflight import DeployTarget
from clusterbench.node.format.program_names import ProgramName
from clusterbench.node.system import programs
from clusterbench.run_results.program_versions import Note, own_programs, read_notes, subject_of
from clusterbench.rundir.index import LOGIN_SHELL, Outside, SeenProgram


def look_again(target: DeployTarget, config: Config) -> tuple[Outside, list[str]]:
    """At all that earlier deploys and their workers have seen. Also returns what has changed, for people."""
    if not target.previous or target.fresh:
        return Outside(), []
    earlier, host, notes = (
        target.previous_index.outside or Outside(),
        target.directory.host,
        read_notes(target.directory),
    )
    own, latest = own_programs(notes), _latest(notes)
    seen = _survey(target, {key: each.name for key, each in earlier.programs.items()})
    changed = {}
    for key, now in seen.items():
        before, in_use = earlier.programs[key], [note["content"] for note in latest.values() if note["key"] == key]
        # If the workers have come to run the new one, the run itself measures the older values again.
        is_known = bool(now.path) and set(in_use) == {now.content}
        if now.content != before.content and not is_known and own.isdisjoint([now.path, before.path]):
            changed[key] = subject_of(now.name[0], now.path or before.path)
    # Only the workers know what a word stands for after `setup` or `activate`.
    unsettled = {name: note for name, note in latest.items() if name not in earlier.settled and note["path"] not in own}
    for name in host.call(programs.replaced, unsettled) if unsettled else ():
        changed[notes[name]["key"]] = notes[name]["path"]
    if config.site.request.has_other_login_shell(target.previous.config):
        changed[LOGIN_SHELL] = "slurm.login_shell"
    generations = earlier.generations | {key: earlier.generations.get(key, 0) + 1 for key in changed}
    settled = sorted({*earlier.settled, *(name for name, note in notes.items() if note["key"] in changed)})
    return Outside(seen, generations, settled, earlier.watched), list(dict.fromkeys(changed.values()))


def with_first_look(
    outside: Outside, target: DeployTarget, names: Mapping[str, ProgramName], watched: Mapping[str, str]
) -> Outside:
    """At the words that are new. Of those that name no program, only commands are worth another look."""
    new = _survey(target, {key: name for key, name in names.items() if key not in outside.programs})
    kept = {key: seen for key, seen in new.items() if seen.content or names[key].is_run}
    return replace(outside, programs=outside.programs | kept, watched={**outside.watched, **watched})


def _survey(target: DeployTarget, names: Mapping[str, ProgramName]) -> dict[str, SeenProgram]:
    plain = {key: tuple(name) for key, name in names.items()}
    found = target.directory.host.call(programs.survey, plain, target.directory.root) if names else {}
    return {key: SeenProgram(names[key], *version) for key, version in found.items()}


def _latest(notes: Mapping[str, Note]) -> dict[str, Note]:
    """For each word and path, the note on the version that came last."""
    ordered = sorted(notes, key=lambda name: notes[name]["changed"])
    return {
        name: notes[name] for name in {(notes[name]["key"], notes[name]["path"]): name for name in ordered}.values()
    }
