"""Finding the entries of a config that a report must hide, and the texts by which a log could give them away."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from clusterbench.config.keys.credentials import credentials_in_text
from clusterbench.config.keys.disclosure import is_numbers, is_plain, is_words
from clusterbench.config.keys.names import is_secret
from clusterbench.node.format.placeholders import PLACEHOLDER

Place = tuple[str, ...]  # the keys that lead to an entry

_SWITCHES = {"true", "false", "yes", "no", "on", "off", "none"}
_NAME = re.compile(r"[^\W\d]\w*(?:-\w+)*")
_QUOTED = re.compile(r"""(["'])(.*?)\1""")
# As in `password=x`, `--token x`, `"key": "x"` and `Bearer x`.
_FIELD = re.compile(r"""(?<![\w.-])(?=([\w.-]+)["']?(?: *[=:] *| +)(?:"([^"]*)|'([^']*)|([^\s"',;&]+)))""")
_LOGIN = re.compile(r":([^\s:@/]+)@")
_SLOT = re.compile(r"\0(\d+)\0")  # stands for a placeholder, whose own text may have spaces and quotes


class HiddenValues:
    def __init__(self, config: Mapping[str, Any]) -> None:
        self.places: set[Place] = set()
        self.texts: set[str] = set()  # to be masked wherever they turn up
        self.credential_names: set[str] = set()  # the parameters and `vars` that go into a password or the like
        self._entries = dict(_entries(config))
        self._vars: dict[str, list[Place]] = {}  # in a suite, a name may be defined several times
        self._followed: set[tuple[Place, bool, bool]] = set()
        for place in self._entries:
            if _section(place) == ("vars",):
                self._vars.setdefault(place[-1], []).append(place)
        for place, value in self._entries.items():
            section, name = _section(place), place[-1]
            if section in (("env",), ("image", "args")):
                self._judge(place, is_secret(name))
            elif section == ("vars",) and is_secret(name) and not PLACEHOLDER.search(value):
                self._judge(place, True)
            elif "://" in value:
                text, placeholders = _with_slots(value)
                for credential in credentials_in_text(text):
                    self._hide_credential(credential, placeholders)

    def variables(self) -> set[str]:
        """The names of the `vars` that are hidden, or that are worked out from one that is."""
        names = {name for name, places in self._vars.items() if not self.places.isdisjoint(places)}
        while more := {
            name
            for name, places in self._vars.items()
            if name not in names and any(names & _names(self._entries[place]) for place in places)
        }:
            names |= more
        return names

    def _judge(self, place: Place, is_credential: bool, feeds_hidden: bool = False) -> None:
        """An entry, and then the `vars` that go into it. Those show only as numbers if it is hidden."""
        if (place, is_credential, feeds_hidden) in self._followed:
            return
        self._followed.add((place, is_credential, feeds_hidden))
        text, placeholders = _with_slots(self._entries[place])
        typed = [text, *(quoted for each in placeholders for _, quoted in _QUOTED.findall(each))]
        may_show = is_numbers if feeds_hidden else is_plain
        own = [each for each in typed if _SLOT.sub("", each)]  # but for what parameters and `vars` give
        if is_hidden := any(is_credential or not may_show(_SLOT.sub("1", each)) for each in own):
            self.places.add(place)
            for each in own:
                lines = [line.strip() for part in _literal_parts(each) for line in part.splitlines()]
                self._mask(line for line in lines if is_credential or not _is_ordinary(line))
                for credential in _credentials_within(each):
                    self._hide_credential(credential, placeholders)
        self._follow(placeholders, is_credential, feeds_hidden or is_hidden)

    def _hide_credential(self, credential: str, placeholders: list[str]) -> None:
        self._mask(_literal_parts(credential))
        self._follow([placeholders[int(slot)] for slot in _SLOT.findall(credential)], is_credential=True)

    def _follow(self, placeholders: list[str], is_credential: bool, feeds_hidden: bool = False) -> None:
        names = _names(" ".join(placeholders))
        if is_credential:
            self.credential_names |= names
        for name in names & self._vars.keys():
            for place in self._vars[name]:
                self._judge(place, is_credential, feeds_hidden)

    def _mask(self, texts: Iterable[str]) -> None:
        self.texts.update(text for text in texts if text.lower() not in _SWITCHES)


def _entries(tree: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(tree, Mapping):
        for key, value in tree.items():
            yield from _entries(value, (*place, key))
    elif isinstance(tree, list | tuple):
        for position, item in enumerate(tree):
            yield from _entries(item, (*place, str(position)))
    else:
        yield place, str(tree).replace("\0", "")


def _section(place: Place) -> Place:
    """The keys above an entry, within its benchmark."""
    return place[2 if place[0] == "benchmarks" else 0 : -1]


def _names(text: str) -> set[str]:
    """Those in its placeholders. `a-b` is one name, or a difference of two."""
    found = [name for each in PLACEHOLDER.finditer(text) for name in _NAME.findall(each["name"])]
    return {*found, *(part for name in found for part in name.split("-"))}


def _with_slots(value: str) -> tuple[str, list[str]]:
    """The text with a numbered slot for each placeholder, and the placeholders."""
    placeholders: list[str] = []

    def slot(match: re.Match[str]) -> str:
        placeholders.append(match[0])
        return f"\0{len(placeholders) - 1}\0"

    return PLACEHOLDER.sub(slot, value), placeholders


def _literal_parts(text: str) -> list[str]:
    return _SLOT.split(text)[::2]


def _is_ordinary(text: str) -> bool:
    """Too common to be masked in other text, as is the `--size=` before a placeholder."""
    return is_plain(text.strip("=:/@ "))


def _credentials_within(text: str) -> Iterator[str]:
    """The parts of a hidden value that a program may print by themselves."""
    yield from credentials_in_text(text)
    yield from _LOGIN.findall(text)
    for name, *values in _FIELD.findall(text):
        if is_secret(name) or name.lower() in ("bearer", "basic"):
            yield "".join(values)
    for word in re.findall(r"[A-Za-z\d]{8,}", text):
        if re.search(r"\d", word) and not (is_words(word) or is_numbers(word)):
            yield word
