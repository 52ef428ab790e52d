"""Why a worker stops in the middle of its work. Neither counts against a measurement's retries."""


class NodeFault(Exception):
    """This node cannot measure."""


class Stopped(Exception):
    """The worker was told to end."""
