"""Whether a measurement's answer is right, by `expect` and `reject`."""

import re
from collections.abc import Mapping
from typing import Any

from clusterbench.node.format.plan import digest, encode
from clusterbench.node.system.regexes import TooSlow
from clusterbench.run_results.metrics.texts import Absent, Cleaned, Extract, TextOf, Unreadable, first_match

QUOTED = 100  # characters, at most


def wrong_answer(rules: Mapping[str, Any], text_of: TextOf, unprefixed: TextOf) -> str | None:
    for kind in ("expect", "reject"):
        for check in rules.get(kind, ()):
            file, reason, rule = check.get("file"), check.get("reason"), f"{kind} '{check['regex']}'"
            try:
                match = first_match(check["regex"], unprefixed if "strip_prefixes" in check else text_of, file)
            except (Unreadable, TooSlow) as obstacle:
                if isinstance(obstacle, Absent) and check.get("optional"):
                    continue
                if isinstance(obstacle, Cleaned) and _key(kind, check) in obstacle.extract:
                    continue
                return f"{'the answer' if reason else rule} cannot be checked: {obstacle}"
            if bool(match) == (kind == "expect"):
                continue
            where = file or "the output"
            if not reason:
                return f"wrong answer: {where} {'matches' if match else 'does not match'} {rule}"
            return f"wrong answer: {reason}" + (f"; {where} has '{_line_of(match)}'" if match else "")
    return None


def passed_checks(rules: Mapping[str, Any]) -> Extract:
    """For the extract of an output that has passed them all."""
    checks = [(kind, check) for kind in ("expect", "reject") for check in rules.get(kind, ())]
    return {_key(kind, check): "passed" for kind, check in checks if "file" not in check}


def _key(kind: str, check: Mapping[str, Any]) -> str:
    return digest(encode([kind, check["regex"], "strip_prefixes" in check]))


def _line_of(match: re.Match[str]) -> str:
    """The one in which it ends, in whole words: half a word could be half a secret, which no mask would find."""
    text, end = match.string, match.end()
    line = " ".join(text[text.rfind("\n", 0, max(0, end - 1)) + 1 : end + 10 * QUOTED].partition("\n")[0].split())
    return line if len(line) <= QUOTED else f"{line[:QUOTED].rpartition(' ')[0]} ..."
