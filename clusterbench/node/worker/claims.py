"""Who takes which task within one round.

A claim is `<task>.<turn>`, a hard link to a file that names its owner: of several links to one name, one succeeds.
An owner who leaves work undone releases the task, which opens its next turn. A dead owner's task waits for the next
round.
"""

import contextlib
import errno
import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..format.storage import create, link, names


class Offer(NamedTuple):
    task: str
    turn: int = 1
    avoid: Collection[str] = ()  # nodes on which it has failed
    firmly: bool = False  # it failed there in this round; if not, those nodes may take it as a last resort
    slot: str = ""  # the slot in which it failed last, which may have it only as a last resort, on any node


class Claims:
    def __init__(self, folder: Path, owner: str) -> None:
        self._folder = folder
        self._token = folder / f"@{owner}"
        self._taken: set[str] = set()
        self._offers: dict[str, Offer] = {}
        (folder / "released").mkdir(parents=True, exist_ok=True)
        self._token.write_text(owner)

    def take(self, offer: Offer) -> bool:
        name = f"{offer.task}.{offer.turn}"
        if name in self._taken:
            return False
        try:
            is_mine = link(self._token, self._folder / name)
        except OSError as error:
            if error.errno != errno.EMLINK:
                raise
            # The file has as many links as the file system allows, so go on with a new one.
            self._token.unlink()
            self._token.write_text(self._token.name[1:])
            return self.take(offer)
        # After a lost claim, list the folder once, so as not to try each of the others that have been taken meanwhile.
        self._taken.update([name] if is_mine else [name, *names(self._folder)])
        return is_mine

    def release(self, offer: Offer) -> None:
        name = f"{offer.task}.{offer.turn}"
        create(self._folder / "released" / name, offer=offer._replace(avoid=sorted(offer.avoid)))
        self._offers[name] = offer

    def released(self) -> list[Offer]:
        """The released tasks that nobody is known to have taken."""
        for name in set(names(self._folder / "released")) - self._offers.keys() - self._taken:
            if not name.startswith("."):
                with contextlib.suppress(FileNotFoundError, ValueError):
                    self._offers[name] = Offer(*json.loads((self._folder / "released" / name).read_bytes())["offer"])
        self._offers = {name: offer for name, offer in self._offers.items() if name not in self._taken}
        return list(self._offers.values())

    def owners(self) -> list[str]:
        """The slots that have joined the round and not left it."""
        listing = names(self._folder)
        self._taken.update(listing)
        return [name[1:] for name in listing if name.startswith("@")]

    def leave(self) -> None:
        self._token.unlink(missing_ok=True)
