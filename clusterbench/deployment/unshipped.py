"""A failure's commonest cause: a file lies beside the config, but is not in `files`."""

import os
import re
from collections.abc import Iterator, Sequence

from clusterbench.analysis.failures import Failure
from clusterbench.config.keys.settings import SHELL_KEYS
from clusterbench.config.load import Config
from clusterbench.config.named_files import named_files
from clusterbench.config.yaml.tree import only, scalars
from clusterbench.wording import some

NOT_FOUND = re.compile(r"(?i)no such file|not found|can(no|')t (open|access|find|stat)|does not exist")


def unshipped_hint(config: Config, failures: Sequence[Failure]) -> Iterator[str]:
    complaints = [line for each in failures for line in each.example.log_tail.splitlines() if NOT_FOUND.search(line)]
    texts = [str(text) for each in config.benchmarks for text in scalars(only(each.keys, SHELL_KEYS))]
    texts += [value for each in failures for value in each.example.parameters.values()]
    listed = {os.path.normpath(text) for each in config.benchmarks for text in scalars(only(each.keys, ["files"]))}
    named = named_files("\n".join(texts), config.path.parent) if complaints else []
    if lacking := [path for path in named if path not in listed and any(path in line for line in complaints)]:
        yield f"{some(lacking)}: beside the config, but commands see only its `files`; list it there."
