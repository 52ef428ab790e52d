"""How long work tells its caller what is going on."""

SO_FAR = "planned so far"


class Progress:
    """Says nothing. The command line subclasses it; so can any program."""

    def say(self, message: str) -> None:
        """One line that is worth keeping."""

    def warn(self, message: str) -> None:
        """Something that may make the result less than the user expects."""

    def update(self, activity: str, done: int, total: int | None, unit: str = "") -> None:
        """How far an activity has come. Call it freely; `done == total` ends it. `unit` may be "bytes".

        With the unit SO_FAR, the total may still grow.
        """


SILENT = Progress()
