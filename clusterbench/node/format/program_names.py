"""The words of a point's shell text that may name a program outside its `files`.

Any word may, since `taskset`, `numactl` and their like take a program as an argument. Each machine then looks what the
word stands for there.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..system.programs import LOADER_VARIABLES, VARIABLE
from .plan import Point, digest, encode

STEPS = ("activate", "build", "prepare", "service", "ready", "before", "command", "after")
SEARCH_PATHS = ("PATH", *LOADER_VARIABLES)
QUOTED = re.compile(r"""\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)\"""", re.DOTALL)
TOKEN = re.compile(rf"""#[^\n]*|>[>|&]?|[;&|()`\n]|(?:[^\s;&|<>()`'"\\]|{QUOTED.pattern})+""", re.DOTALL)
NUMERIC_ARGUMENT = re.compile(r" (?:-[\w-]+=)?\d[\d.]*(?!\S)")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
PLAIN_NAME = re.compile(r"\w*[A-Za-z][\w.+-]*|\$\{?\w+\}?")
INTERPRETER = re.compile(
    r"(.*/)?(\.|source|(ba|da|k|z|t?c)?sh|(python|pypy|perl|ruby|lua|tclsh|php)[\d.]*|node|julia|Rscript|[gm]?awk|java"
    r"|octave|torchrun|deepspeed|accelerate|pytest|\$\{?\w*PYTHON\w*\}?)"
)
SCRIPT_SUFFIXES = (".py", ".sh", ".pl", ".rb", ".lua", ".js", ".jl", ".R", ".awk", ".jar")
KEYWORDS = {"if", "then", "else", "elif", "while", "until", "do", "time", "exec", "!", "{", "}", "fi", "done"}
BUILTINS = {"cd", "echo", "exit", "export", "false", "for", "in", "printf", "read", "set", "source", "test", "true"}

Pairs = tuple[tuple[str, str], ...]


class ProgramName(NamedTuple):
    """A word, with all in the config that decides what it stands for."""

    word: str  # it may still hold `~`, and variables that only a machine knows
    is_run: bool = False  # it is a command, or an interpreter's script
    env: Pairs = ()  # the search paths that `env` sets
    assignments: Pairs = ()  # and those that the text itself sets
    activation: str = ""

    @property
    def key(self) -> str:
        return digest(encode(self))


ENVIRONMENT = ProgramName("")  # stands for the loaded modules and the venv


def program_names(point: Point, steps: Sequence[str] = STEPS) -> dict[str, ProgramName]:
    """By key. Do not change it, since points that differ only in numbers share one."""
    texts = tuple(NUMERIC_ARGUMENT.sub(" 0", getattr(point, step)) for step in STEPS)
    env = tuple(item for item in point.env.items() if item[0] in SEARCH_PATHS or any(item[0] in text for text in texts))
    mounts = tuple((source, target) for source, target, _ in point.mounts) if point.image else None
    return _names(texts, tuple(steps), env, mounts, point.key_of("activate") if point.activate else "")


@functools.lru_cache(maxsize=4096)
def _names(
    texts: tuple[str, ...], steps: tuple[str, ...], env: Pairs, mounts: Pairs | None, activation: str
) -> dict[str, ProgramName]:
    """`mounts` is None on the host."""
    scripts = {step: _Script(text, dict(env)) for step, text in zip(STEPS, texts) if text}
    written = {path for script in scripts.values() for path in script.written}
    search_paths = tuple(sorted(item for item in env if item[0] in SEARCH_PATHS))
    names = [
        name._replace(env=search_paths, activation=activation)
        for step in scripts.keys() & set(steps)
        for name in scripts[step].names
        if os.path.normpath(name.word) not in written
    ]
    names = [ENVIRONMENT, *names] if mounts is None else [each for name in names for each in _mounted(name, mounts)]
    return dict(sorted((name.key, name) for name in names))


def _mounted(name: ProgramName, mounts: Pairs) -> Iterator[ProgramName]:
    """Of what a container can run, only its mounts lie outside the image."""
    folders = dict(name.env + name.assignments).get("PATH", "").split(":")
    for path in [name.word] if "/" in name.word else [f"{folder}/{name.word}" for folder in folders]:
        for source, target in mounts:
            if f"{path}/".startswith(f"{target}/"):
                yield ProgramName(source + path[len(target) :], name.is_run)


class _Script:
    """Follows the assignments and `cd` of some shell text, without running it."""

    def __init__(self, text: str, env: dict[str, str]) -> None:
        self.names: list[ProgramName] = []
        self.written: set[str] = set()  # the paths that it plainly writes to
        self._variables = {name: value for name, value in env.items() if name not in SEARCH_PATHS}
        self._folder = ""  # empty in the working folder
        self._read(text, is_quoted=False)

    def _read(self, text: str, is_quoted: bool) -> None:
        words: list[str] = []
        for token in [*(match[0] for match in TOKEN.finditer(text.replace("\\\n", ""))), "\n"]:
            if token in ";&|()`\n":
                self._command(words, is_quoted)
                words = []
            elif not token.startswith("#"):
                words.append(token)

    def _command(self, tokens: list[str], is_quoted: bool) -> None:
        """Quoted text, as in `sh -c '...'`, is read too. It may be mere prose, so its first word is no command."""
        words: list[str] = []
        for previous, token in zip(["", *tokens], tokens):
            word = self._expanded(_unquoted(token))
            if previous.startswith(">") or previous == "-o":
                self.written.add(self._path(word))
            elif assignment := ASSIGNMENT.fullmatch(word):
                self._variables[assignment[1]] = assignment[2]
                self._add(assignment[2], is_run=False)
            elif not token.startswith(">") and word not in KEYWORDS:
                is_run = _is_script(word, words) if words else not is_quoted
                self._add(word.partition("=")[2] if word.startswith("-") else word, is_run)
                words.append(word)
            if re.search(r"\s|\$\(", token) and QUOTED.search(token):
                self._read(_unquoted(token), is_quoted=True)
        self._follow(words)

    def _follow(self, words: list[str]) -> None:
        command, *arguments = [word for word in words if not word.startswith("-")] or [""]
        if command in ("cd", "pushd") and arguments:
            self._folder = path if (path := self._path(arguments[0])).startswith(("/", "~", "$")) else ""
        elif command == "tee":
            self.written.update(map(self._path, arguments))
        elif command in ("cp", "mv", "ln", "install", "rsync") and arguments:
            *sources, target = arguments
            self.written.update(self._path(f"{target}/{os.path.basename(source)}") for source in ["", *sources])

    def _add(self, word: str, is_run: bool) -> None:
        is_plain = PLAIN_NAME.fullmatch(word) and word not in BUILTINS
        candidates = [word] if is_plain else []
        if ("/" in word or (is_plain and is_run)) and (path := self._path(word)).startswith(("/", "~", "$")):
            candidates.append(path)
        assignments = tuple((name, self._variables[name]) for name in SEARCH_PATHS if name in self._variables)
        self.names += [ProgramName(each, is_run, (), assignments) for each in candidates]

    def _expanded(self, word: str) -> str:
        return VARIABLE.sub(lambda match: self._variables.get(match[1] or match[2], match[0]), word)

    def _path(self, word: str) -> str:
        return os.path.normpath(word if word.startswith(("~", "$")) else os.path.join(self._folder, word))


def _unquoted(token: str) -> str:
    return QUOTED.sub(lambda match: match[match.lastindex or 0], token)


def _is_script(word: str, earlier: list[str]) -> bool:
    """Whether it is an interpreter's first argument, or else the first of its arguments that is named like a script."""
    for position in reversed(range(len(earlier))):
        if INTERPRETER.fullmatch(earlier[position]):
            between = earlier[position + 1 :]
            if word.endswith(SCRIPT_SUFFIXES):
                return not any(each.endswith(SCRIPT_SUFFIXES) for each in between)
            return all(re.fullmatch(r"-[A-Za-z]+", each) and each != "-c" for each in between)
    return False
