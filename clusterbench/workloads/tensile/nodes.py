"""A config as YAML nodes. Shards are built from these, so every scalar keeps its spelling and its quotes."""

from collections.abc import Hashable, Iterable
from copy import copy
from typing import Any

import yaml

from clusterbench.workloads.tensile.plain import Dumper


class NodeLoader(yaml.constructor.SafeConstructor):
    """Reads nodes as Tensile's loader does, and leaves each mapping that it read without merge keys or repeats."""

    def __init__(self) -> None:
        super().__init__()
        self.overridden: list[yaml.Node] = []  # These keys lost their list or mapping to a repeat of the key.

    def value_of(self, node: yaml.Node) -> Any:
        return self.construct_object(node, deep=True)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # PyYAML raises these for 2020-13-45 or `!!bool maybe`.
            problem = f"'{node.value}' is not a valid {node.tag.rpartition(':')[2]}"
            raise yaml.constructor.ConstructorError(problem=problem, problem_mark=node.start_mark) from None

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        last = {_spelling(key): value for key, value in node.value}
        self.overridden += [
            key
            for key, value in node.value
            if last[_spelling(key)] is not value and not isinstance(value, yaml.ScalarNode) and key.value != "<<"
        ]
        super().flatten_mapping(node)
        node.value = list({_spelling(key): (key, value) for key, value in node.value}.values())


def _spelling(key: yaml.Node) -> Hashable:
    return (key.tag, key.value) if isinstance(key, yaml.ScalarNode) else key


def field(node: yaml.Node | None, name: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((value for key, value in pairs if key.value == name), None)


def key_of(mapping: yaml.Node, name: str) -> yaml.Node:
    """The node to blame for a field: its value may start lines later, or be an alias of something far away."""
    return next((key for key, _ in mapping.value if key.value == name), mapping)


def items(node: yaml.Node | None) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def is_null(node: yaml.Node | None) -> bool:
    return node is None or node.tag == "tag:yaml.org,2002:null"


def sequence(members: Iterable[yaml.Node]) -> yaml.Node:
    return yaml.SequenceNode("tag:yaml.org,2002:seq", list(members), flow_style=False)


def replaced(mapping: yaml.Node, name: str, new: yaml.Node) -> yaml.Node:
    pairs = [(key, new if key.value == name else value) for key, value in mapping.value]
    return yaml.MappingNode(mapping.tag, pairs, flow_style=False)


def inlined(node: yaml.Node, *, flow: bool = False) -> yaml.Node:
    """A copy that needs no anchors, with each of its members on one line."""
    if isinstance(node, yaml.MappingNode):
        pairs = [(inlined(key), inlined(value, flow=True)) for key, value in node.value]
        return yaml.MappingNode(node.tag, pairs, flow_style=flow)
    if isinstance(node, yaml.SequenceNode):
        return yaml.SequenceNode(node.tag, [inlined(item, flow=True) for item in node.value], flow_style=flow)
    return copy(node)


def serialize(node: yaml.Node) -> bytes:
    text: bytes = yaml.serialize(node, Dumper=Dumper, encoding="utf-8", width=120)
    return text
