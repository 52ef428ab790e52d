"""Who takes which task within one round.

A claim is `<task>.<turn>`, a hard link to a file that names its owner: of several links to one name, one succeeds.
An owner who leaves work undone releases the task, which opens its next turn. A dead owner's task waits for the next
round. That file lies beside the claims, since BeeGFS before 7.4 links only within a folder.
"""

import contextlib
import errno
import json
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..format.storage import create, link, names
from ..system.files import read

T = TypeVar("T")


class Offer(NamedTuple):
    task: str
    turn: int = 1
    avoid: Collection[str] = ()  # nodes on which it has failed
    firmly: bool = False  # it failed there in this round; if not, those nodes may take it as a last resort
    slot: str = ""  # the slot in which it failed last, which may have it only as a last resort, on any node

    @property
    def name(self) -> str:
        return f"{self.task}.{self.turn}"


class Claims:
    """No method lists the claims themselves: with many slots and tasks, that would flood the file system."""

    def __init__(self, folder: Path, owner: str) -> None:
        self._folder, self._released = folder, folder / "released"
        self._token, self._presence = folder / f".{owner}", folder / "owners" / owner
        self._owner = os.fsencode(owner)
        self._taken: set[str] = set()
        self._offers: dict[str, Offer] = {}
        try:
            self._sign(self._presence)
        except FileNotFoundError:
            self._presence.parent.mkdir(parents=True, exist_ok=True)
            self._sign(self._presence)
        self._sign(self._token)

    def _sign(self, path: Path) -> None:
        file = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
        try:
            os.write(file, self._owner)
        finally:
            os.close(file)

    def take(self, offer: Offer) -> bool:
        if offer.name in self._taken:
            return False
        is_mine = self._with_spare_links(lambda: link(self._token, self._folder / offer.name, self._owner))
        self._taken.add(offer.name)
        if is_mine and offer.turn > 1:
            (self._released / offer.name).unlink(missing_ok=True)
        return is_mine

    def mark(self, name: str) -> None:
        """Leave a name for others to find with `has`."""
        with contextlib.suppress(FileExistsError, PermissionError):
            self._with_spare_links(lambda: os.link(self._token, self._folder / name))

    def _with_spare_links(self, make_link: Callable[[], T]) -> T:
        try:
            return make_link()
        except OSError as error:
            if error.errno != errno.EMLINK:
                raise
        # The file has as many links as the file system allows, so go on with a new one.
        self._token.unlink()
        self._sign(self._token)
        return make_link()

    def has(self, name: str) -> bool:
        """Whether there is such a claim or mark. A shared file system may be late to show one."""
        if name not in self._taken and os.path.lexists(self._folder / name):
            self._taken.add(name)
        return name in self._taken

    def release(self, offer: Offer) -> None:
        create(self._released / offer.name, offer=offer._replace(avoid=sorted(offer.avoid)))
        self._offers[offer.name] = offer

    def watch_releases(self) -> None:
        """For a slot that is about to wait.

        Until something is released there is no folder for it, so a look costs one call. NFS remembers that absence
        until the slot's next claim, which a waiting one does not make.
        """
        with contextlib.suppress(FileExistsError):
            self._released.mkdir()

    def released(self) -> list[Offer]:
        """The released tasks that nobody is known to have taken."""
        for name in set(names(self._released)) - self._offers.keys() - self._taken:
            if not name.startswith("."):
                with contextlib.suppress(FileNotFoundError, ValueError):
                    self._offers[name] = Offer(*json.loads(read(self._released / name))["offer"])
        self._offers = {name: offer for name, offer in self._offers.items() if not self.has(name)}
        return list(self._offers.values())

    def last_seen_released(self) -> list[Offer]:
        return [offer for name, offer in self._offers.items() if name not in self._taken]

    def has_owner_beside(self, prefix: str) -> bool:
        """Whether a slot whose name starts otherwise has joined the round and not left it."""
        with os.scandir(self._presence.parent) as owners:
            return not all(owner.name.startswith(prefix) for owner in owners)

    def leave(self) -> None:
        self._presence.unlink(missing_ok=True)
        self._token.unlink(missing_ok=True)
