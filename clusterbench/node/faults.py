"""What keeps a worker from measuring."""

from collections.abc import Collection


class NodeFault(Exception):
    """This node cannot measure. The worker ends, and no measurement's retries are spent."""

    def __init__(self, reason: str, nodes: Collection[str] = ()) -> None:
        super().__init__(reason)
        self.nodes = nodes  # where the job has several, those at fault; empty if that is unknown


class SlotFault(Exception):
    """This slot cannot measure, though others on its node can. Only the slot ends."""


class PointCannotRun(Exception):
    """One point cannot run here. It fails, and the worker goes on."""


class Stopped(Exception):
    """The worker was told to end."""


def last_lines(output: str) -> str:
    """The end of a program's output, for a one-line message."""
    lines = ("".join(filter(str.isprintable, line.expandtabs(1))).strip() for line in output.splitlines())
    return " / ".join([line for line in lines if line][-3:])
