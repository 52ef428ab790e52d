"""Dataclasses of which a million must fit in memory."""

import marshal
from collections import namedtuple
from collections.abc import Callable
from dataclasses import fields
from functools import lru_cache
from operator import attrgetter
from typing import Any, TypeVar

T = TypeVar("T")


def compact(own: tuple[str, ...], packed: tuple[str, ...] = ()) -> Callable[[type[T]], type[T]]:
    """Changes how a dataclass is stored, and not how it is used. Its instances must never be changed.

    The fields in `own` get a slot each. Those in `packed` are kept as bytes, which suits plain numbers and texts, and
    is slower to read. The others must be hashable: instances that are alike in them share one tuple.
    """

    def rebuild(plain: Any) -> Any:
        names = [each.name for each in fields(plain)]
        shared = [name for name in names if name not in own + packed]
        slots = {name: name for name in own} | {"_shared": f"_share({', '.join(shared)})"}
        slots |= {"_packed": f"_pack([{', '.join(packed)}])"} if packed else {}
        scope: dict[str, Any] = {"_share": lru_cache(4096)(namedtuple("Shared", shared)), "_pack": marshal.dumps}
        # From text, as `dataclass` makes its own: a loop over the fields would take several times as long.
        body = "; ".join(f"self.{slot} = {value}" for slot, value in slots.items())
        exec(f"def __init__(self, {', '.join(names)}): {body}", scope)
        scope["__init__"].__defaults__ = plain.__init__.__defaults__
        members = {name: value for name, value in vars(plain).items() if name not in (*own, "__dict__", "__weakref__")}
        members |= {name: property(attrgetter(f"_shared.{name}")) for name in shared}
        members |= {name: _unpacking(position) for position, name in enumerate(packed)}
        members["__reduce__"] = lambda self: (type(self), attrgetter(*names)(self))
        return type(plain.__name__, (), {**members, "__slots__": tuple(slots), "__init__": scope["__init__"]})

    return rebuild


def _unpacking(position: int) -> property:
    return property(lambda self: marshal.loads(self._packed)[position])
