"""A config as text, lists and mappings that remember where they were written."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import yaml

from clusterbench.config.yaml.document import compose_text
from clusterbench.errors import UsageError

IMAGE_SOURCES = {"build", "ref", "archive"}
MERGE_TAG = "tag:yaml.org,2002:merge"


class Origin(NamedTuple):
    label: str  # a file, or a flag
    folder: Path  # what its paths are relative to
    line: int = 0

    def __str__(self) -> str:
        return f"{self.label}:{self.line}" if self.line else self.label


class Scalar(str):
    origin: Origin
    is_quoted = False


class Items(list["Tree"]):
    origin: Origin


class Keys(dict[str, "Tree"]):
    origin: Origin


Tree = Scalar | Items | Keys
Placed = TypeVar("Placed", Scalar, Items, Keys)


def placed(tree: Placed, origin: Origin) -> Placed:
    tree.origin = origin
    return tree


def nested(path: Iterable[str], value: Tree) -> Keys:
    first, *rest = path
    return placed(Keys({first: nested(rest, value) if rest else value}), value.origin)


def from_yaml(node: yaml.Node, text: str, origin: Origin, problems: list[str]) -> Tree:
    """No scalar is interpreted, so `3.10`, `010`, `no` and `1:30:00` keep their spelling."""

    def origin_of(node: yaml.Node) -> Origin:
        return origin._replace(line=node.start_mark.line + 1) if origin.line else origin

    def convert(node: yaml.Node, here: Origin) -> Tree:
        if text.startswith("!", node.start_mark.index) and not text.startswith("!!str ", node.start_mark.index):
            problems.append(f"{here}: YAML takes a leading ! for a tag; put the value in quotes")
        if isinstance(node, yaml.SequenceNode):
            return placed(Items(convert(item, origin_of(item)) for item in node.value), here)
        if isinstance(node, yaml.MappingNode):
            return convert_mapping(node, here)
        if re.search("[\r\0]", node.value):
            problems.append(f"{here}: holds a carriage return or NUL; remove it")
        is_plain = isinstance(node, yaml.ScalarNode) and not node.style
        if is_plain and text.startswith(" #", node.end_mark.index) and _has_open_quote(node.value):
            problems.append(f"{here}: YAML takes ' #' for a comment, which cuts this value short; use `key: |`")
        scalar = placed(Scalar(node.value), here)
        scalar.is_quoted = not is_plain
        return scalar

    def convert_mapping(node: yaml.MappingNode, here: Origin) -> Tree:
        own: dict[str, Tree] = {}
        inherited: dict[str, Tree] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                problems.append(f"{here}: YAML takes a leading {{{{ for a mapping; put the value in quotes")
                return placed(Scalar("1"), here)  # a stand-in that most keys accept, to keep to one error
            child = convert(value, origin_of(key))
            sources = child if isinstance(child, Items) else [child]
            if key.tag == MERGE_TAG and all(isinstance(source, Keys) for source in sources):
                for source in sources:
                    inherited = {**source, **inherited}  # type: ignore[dict-item]
            elif key.value in own:
                first = own[key.value].origin.line
                problems.append(f"{child.origin}: duplicate key '{key.value}' (first on line {first}); keep one")
            else:
                own[key.value] = child
        return placed(Keys(inherited | own), here)

    return convert(node, origin_of(node))


def _has_open_quote(text: str) -> bool:
    return bool(re.search("""['"]""", re.sub(r"""\\.|'[^']*'|"(\\.|[^"\\])*\"""", "", text)))


def from_plain(value: Any, origin: Origin) -> Tree:
    """From Python's or JSON's mappings, lists and scalars."""
    if isinstance(value, Mapping):
        return placed(Keys({str(key): from_plain(item, origin) for key, item in value.items()}), origin)
    if isinstance(value, list | tuple | range):
        return placed(Items(from_plain(item, origin) for item in value), origin)
    scalar = placed(Scalar(json.dumps(value) if value is None or isinstance(value, bool) else value), origin)
    scalar.is_quoted = not scalar  # here, empty text cannot be a value that was forgotten
    return scalar


def from_assignment(assignment: str, problems: list[str]) -> Keys:
    """`a.b=VALUE`. The value is text as typed, unless it is quoted, a [list] or a {mapping}."""
    key, equals, text = assignment.partition("=")
    origin = Origin(f"--set {key}", Path())
    if not equals or not all(key.split(".")):
        raise UsageError(f"--set {assignment}: is not KEY=VALUE; write it as in --set slurm.partition=gpu")
    value: Tree = placed(Scalar(text), origin)
    is_yaml = re.fullmatch(r"""\[.*\]|\{(?!\{).*\}|'[^']*'|"[^"]*\"""", text, re.DOTALL)
    if is_yaml and (node := compose_text(text, origin.label)):
        value = from_yaml(node, text, origin, problems)
    return nested(key.split("."), value)


def overlay(base: Keys, top: Keys) -> Keys:
    """Mappings are merged key by key; anything else in `top` replaces what `base` has."""
    merged = placed(Keys(base), base.origin)
    for key, value in top.items():
        old = base.get(key)
        if isinstance(old, Keys) and isinstance(value, Keys):
            if key == "image" and IMAGE_SOURCES & (value.keys() - old.keys()):
                old = without(old, {*IMAGE_SOURCES, "args", "dockerfile", "name"})
            value = overlay(old, value)
        merged[key] = value
    return merged


def without(keys: Keys, unwanted: Iterable[str]) -> Keys:
    return only(keys, keys.keys() - set(unwanted))


def only(keys: Keys, wanted: Iterable[str]) -> Keys:
    names = set(wanted)
    return placed(Keys({key: value for key, value in keys.items() if key in names}), keys.origin)


def scalars(tree: Tree) -> Iterator[Scalar]:
    if isinstance(tree, Scalar):
        yield tree
    else:
        for child in tree.values() if isinstance(tree, Keys) else tree:
            yield from scalars(child)


def locate(tree: Tree, path: Iterable[Any]) -> Origin:
    """Where the value at `path` stands, or else the nearest thing that holds it."""
    for step in path:
        if (isinstance(tree, Keys) and step in tree) or (isinstance(tree, Items) and isinstance(step, int)):
            tree = tree[step]
    return tree.origin
