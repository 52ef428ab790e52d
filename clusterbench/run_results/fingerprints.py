"""Telling whether a hidden value has changed, without a digest against which anyone could test guesses at it."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

KEY_BYTES = 32


class Fingerprinter:
    """A short HMAC under a random key that stays in the user's state folder."""

    def __init__(self) -> None:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        self._key = _key_in(Path(state, "clusterbench", "report.key"))
        self.key_id = self.of("")  # fingerprints can be compared only where this is the same

    def of(self, text: str) -> str:
        return hmac.digest(self._key, text.encode(errors="backslashreplace"), "sha256").hex()[:16]


@cache
def _key_in(path: Path) -> bytes:
    """It is made on first use. Where it cannot be kept, this process has one of its own."""
    key = secrets.token_bytes(KEY_BYTES)
    with suppress(OSError):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:  # with mode 600
                draft.write(key)
                os.link(draft.name, path)  # of two commands at once, the first wins
    with suppress(OSError):
        if len(kept := path.read_bytes()) == KEY_BYTES:
            return kept
    return key
