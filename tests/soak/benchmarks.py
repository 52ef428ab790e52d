"""The kinds of run that the soak makes. Each point has the parameters `n` and `variant`."""

from tests.soak.ledger import COMMAND

KINDS = {
    "fixed comparison": {"params": {"n": [1, 2, 3, 4], "variant": [1, 2]}, "repeats": 8, "compare": {"variant": 1}},
    "auto": {"params": {"n": [1, 2, 3], "variant": [1, 2]}, "repeats": {"max": 14}},
    "fixed": {"params": {"n": [1, 2, 3, 4], "variant": [1, 2]}, "repeats": 8},
    "auto comparison": {
        "params": {"n": [1, 4, 16], "variant": [1, 2]},
        "repeats": {"max": 14},
        "compare": {"variant": 1},
    },
    "tune": {
        "params": {"n": [1, 20], "variant": list(range(1, 21))},
        "tune": {"metric": "took", "per": ["n"], "budget": 10, "default": {"variant": 5}},
    },
}


def config_for(kind, ledger, pause, is_flaky=True):
    return {
        "command": COMMAND,
        "env": {"LEDGER": str(ledger), "PAUSE": str(pause), "FLAKY": str(int(is_flaky))},
        "metrics": {"took": {"regex": r"took (\S+)", "better": "lower"}},
        **KINDS[kind],
    }


def is_steered(config):
    return not isinstance(config.get("repeats"), int)
