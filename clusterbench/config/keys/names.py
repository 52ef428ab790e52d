"""What a parameter or metric may be called, and which names suggest a secret."""

import re

# The columns of the result files.
RESERVED = frozenset({
    "benchmark", "repeat", "node", "slot", "status", "seconds", "reason", "metric", "value", "unit",
    "samples", "median", "low", "high", "spread", "change", "verdict", "pairs",
})  # fmt: skip
HIDDEN = "(hidden)"
NONE = ("none", "null", "~")  # as a value, these take a key back
_SECRET_NAME = re.compile(r"(?i)secret|passw|passphrase|credential|authoriz|(token|key|pwd|(?<!by)pass)[_\d]*$")
# These count only as whole words, which spares PATH, AUTHOR, BYPASS and MAX_TOKENS.
_SECRET_WORDS = {
    "pat",
    "pw",
    "pwd",
    "pass",
    "passcode",
    "auth",
    "oauth",
    "cred",
    "creds",
    "jwt",
    "bearer",
    "cookie",
    "apikey",
}


def name_problem(name: str, kind: str) -> str | None:
    if name in RESERVED:
        return f"the {kind} '{name}' is named like a result column; call it something else, such as '{name}_1'"
    if not re.fullmatch(r"[^\W\d][\w-]*", name):
        return f"'{name}' cannot name a {kind}; start with a letter, and use only letters, digits, _ and -"
    return None


def is_secret(variable: str) -> bool:
    """Whether the name of an `env` variable or a build argument suggests that its value is one."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", variable)
    return bool(_SECRET_NAME.search(variable)) or not _SECRET_WORDS.isdisjoint(word.lower() for word in words)
