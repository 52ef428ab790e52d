"""The kinds of run that the soak makes. Each point has the parameters `n` and `variant`."""

from tests.soak.ledger import COMMAND

FEW_POINTS = {"n": [1, 2], "variant": [1, 2]}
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
    "mpi": {"params": FEW_POINTS, "repeats": 6, "compare": {"variant": 1}, "mpi": {"nodes": 2, "plugin": "none"}},
    "podman": {"params": FEW_POINTS, "repeats": 12, "compare": {"variant": 1}, "runtime": "podman"},
    "service": {
        "params": FEW_POINTS,
        "repeats": 12,
        "service": "exec busybox httpd -f -p 127.0.0.1:$CLUSTERBENCH_PORT -r {{ variant }}",  # one for each variant
    },
    "each_node": {"params": FEW_POINTS, "repeats": 4, "each_node": True},
    "each_pair": {"params": {"n": [1], "variant": [1, 2]}, "repeats": 3, "each_pair": "all", "mpi": {"plugin": "none"}},
    "apptainer": {"params": FEW_POINTS, "repeats": 12, "runtime": "apptainer"},
}


def config_for(kind, ledger, pause, is_flaky=True):
    return {
        "command": COMMAND,
        "env": {"LEDGER": str(ledger), "PAUSE": str(pause), "FLAKY": str(int(is_flaky))},
        "metrics": {"took": {"regex": r"took (\S+)", "better": "lower"}},
        **KINDS[kind],
    }


def is_steered(config):
    return "each_pair" in config or not isinstance(config.get("repeats"), int)


def is_pinned(config):
    return "each_node" in config or "each_pair" in config
