"""YAML to plain data and back, for thousands of files that repeat the same few scalars."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import yaml

_MERGE = object()
_MAX_DEPTH = 100
_MAX_ALIASED_BYTES = 256 << 20


def load(text: bytes) -> Any:
    """What `yaml.safe_load` gives, but faster, as it builds no nodes. Any fault is a ValueError."""
    try:
        return _EventLoader(text).document()
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{line}{error.problem}") from None
    except (yaml.YAMLError, TypeError, LookupError, AttributeError) as error:  # Bad values raise all of these.
        raise ValueError(str(error).splitlines()[0]) from None


def dump(data: Any) -> bytes:
    """Write YAML in the style of Tensile's own files."""
    return yaml.dump(data, Dumper=Dumper, default_flow_style=None, sort_keys=False, encoding="utf-8")


def frozen(value: Any) -> Hashable:
    """A key that is equal for equal data, whatever the order of its mappings."""
    if isinstance(value, dict):
        return frozenset([(key, frozen(item)) for key, item in value.items()])
    if isinstance(value, list | tuple):
        return tuple([frozen(item) for item in value])
    return frozenset(value) if isinstance(value, set) else value


_resolve = lru_cache(maxsize=1 << 14)(yaml.resolver.Resolver().resolve)


class Dumper(yaml.CSafeDumper):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return _resolve(kind, value if kind is yaml.ScalarNode else None, implicit)

    def ignore_aliases(self, data: Any) -> bool:
        # Tensile changes solutions in place as it reads them, so they must share nothing.
        return True


@lru_cache(maxsize=1 << 14)
def _scalar(text: str, tag: str | None, implicit: tuple[bool, bool]) -> Any:
    if tag in (None, "!"):
        tag = _resolve(yaml.ScalarNode, text, implicit)
    if tag == "tag:yaml.org,2002:merge":
        return _MERGE
    return yaml.constructor.SafeConstructor().construct_document(yaml.ScalarNode(str(tag), text))


class _EventLoader:
    def __init__(self, text: bytes) -> None:
        self._next_event: Any = yaml.CSafeLoader(text).get_event
        self._anchors: dict[str, tuple[Any, int]] = {}  # Each has its value, and its length with aliases expanded.
        self._aliased_bytes = 0

    def document(self) -> Any:
        self._next_event()  # This is the start of the stream.
        if isinstance(self._next_event(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next_event(), 0)
        self._next_event()  # This is the end of the document.
        if not isinstance(self._next_event(), yaml.StreamEndEvent):
            raise ValueError("it holds more than one document")
        return value

    def _value(self, event: Any, depth: int) -> Any:
        kind, aliased_before, end = type(event), self._aliased_bytes, event
        if kind is yaml.ScalarEvent:
            value = _scalar(event.value, event.tag, event.implicit)
        elif kind is yaml.AliasEvent:
            return self._alias(event.anchor)
        elif depth > _MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        elif event.tag not in (None, "tag:yaml.org,2002:seq", "tag:yaml.org,2002:map"):
            raise ValueError(f"line {event.start_mark.line + 1}: unknown tag {event.tag}")
        elif kind is yaml.SequenceStartEvent:
            value = []
            while type(end := self._next_event()) is not yaml.SequenceEndEvent:
                value.append(self._value(end, depth + 1))
        else:
            value = {}
            while type(end := self._next_event()) is not yaml.MappingEndEvent:
                key = self._value(end, depth + 1)
                value[key] = self._value(self._next_event(), depth + 1)
            if _MERGE in value:
                bases = value.pop(_MERGE)
                for base in bases if isinstance(bases, list) else [bases]:
                    value = base | value
        if event.anchor:
            length = end.end_mark.index - event.start_mark.index + self._aliased_bytes - aliased_before
            self._anchors[event.anchor] = value, length
        return value

    def _alias(self, anchor: str) -> Any:
        if anchor not in self._anchors:
            raise ValueError(f"the alias *{anchor} names no complete value")
        value, length = self._anchors[anchor]
        self._aliased_bytes += length
        if self._aliased_bytes > _MAX_ALIASED_BYTES:
            raise ValueError("its aliases expand too far")
        return value
