"""Reports get passed on, so the config's secrets are taken out of the results before anything is made of them."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from clusterbench.config.keys.names import HIDDEN, is_secret
from clusterbench.run_results.model import RunResults

SHORTEST = 4  # a shorter value, such as the 1 of USE_KEY, would be found all over a log


def without_secrets(results: RunResults) -> RunResults:
    secrets = set(_secrets(results.provenance))
    if not secrets:
        return results
    lines = {line.strip() for value, _ in secrets for line in value.splitlines()}
    patterns = [re.escape(line) for line in sorted(lines, key=len, reverse=True) if len(line) >= SHORTEST]
    patterns += [f"(?<={re.escape(name)}=){re.escape(value)}" for value, name in secrets if value]
    pattern = re.compile("|".join(patterns) or "(?!)")

    def mask(text: str) -> str:
        return pattern.sub(HIDDEN, text)

    measurements = [
        replace(each, reason=mask(each.reason), log_tail=mask(each.log_tail)) if each.reason or each.log_tail else each
        for each in results.measurements
    ]
    texts = {
        name: _masked(getattr(results, name), mask) for name in ("faults", "slot_faults", "warnings", "provenance")
    }
    return replace(results, measurements=measurements, **texts)


def _is_secret_entry(section: str, key: str) -> bool:
    return section in ("env", "args") and is_secret(key)


def _secrets(tree: Mapping[str, Any], section: str = "") -> Iterator[tuple[str, str]]:
    """Each value, with its name."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _secrets(value, key)
        elif _is_secret_entry(section, key):
            yield str(value), key


def _masked(tree: Any, mask: Callable[[str], str], section: str = "") -> Any:
    if isinstance(tree, Mapping):
        return {
            key: HIDDEN if _is_secret_entry(section, key) else _masked(value, mask, key) for key, value in tree.items()
        }
    if isinstance(tree, list | tuple):
        return [_masked(item, mask) for item in tree]
    return mask(tree) if isinstance(tree, str) else tree
