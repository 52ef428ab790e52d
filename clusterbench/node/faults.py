"""What keeps a worker from measuring."""


class NodeFault(Exception):
    """This node cannot measure. The worker ends, and no measurement's retries are spent."""


class Unfit(Exception):
    """One point cannot run here. It fails, and the worker goes on."""


class Stopped(Exception):
    """The worker was told to end."""
