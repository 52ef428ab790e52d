"""Progress: a bar with an ETA on a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING

import click

from clusterbench.progress import SO_FAR, Progress
from clusterbench.wording import duration, printable_lines

if TYPE_CHECKING:
    from rich.live import Live

LOG_PAUSE = 10, 300  # seconds between lines: at first, and at most


def echo(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable_lines(line))


class StderrProgress(Progress):
    """For a command whose output is data: only a lost connection has anything to say, on standard error."""

    def say(self, message: str) -> None:
        click.echo(printable_lines(message), err=True)

    warn = say


class LineProgress(Progress):
    def __init__(self) -> None:
        self._activity = ""
        self._began = self._shown = self._first_move = 0.0
        self._baseline = self._done = self._shown_done = 0

    def say(self, message: str) -> None:
        self.close()  # the next update draws a bar again, below the line
        click.echo(printable_lines(message))

    def warn(self, message: str) -> None:
        self.close()
        click.secho(f"warning: {printable_lines(message)}", err=True, fg="yellow")

    def update(self, activity: str, done: int, total: int | None, unit: str = "") -> None:
        now = time.monotonic()
        if activity != self._activity:
            self._activity, self._began, self._shown, self._shown_done = activity, now, now, -1
            self._baseline, self._first_move = done, 0
        elif not self._first_move and done != self._done:  # time spent in a queue says nothing of the pace
            self._baseline, self._first_move = done, now
        self._done = done
        scale, suffix = (1e6, " MB") if unit == "bytes" else (1, f" {unit}".rstrip())
        text = f"{done / scale:,.0f}{f' of {total / scale:,.0f}' if total else ''}{suffix}"
        total = None if unit == SO_FAR else total
        if total and self._baseline < done < total and self._first_move:
            left = (now - self._first_move) / (done - self._baseline) * (total - done)
            text += f", about {duration(round(left))} left"
        self._show(text, done, total, now)

    def _show(self, text: str, done: int, total: int | None, now: float) -> None:
        pause = min(max(LOG_PAUSE[0], (now - self._began) / 10), LOG_PAUSE[1])
        if done != self._shown_done and (now - self._shown >= pause or (done == total and now > self._began + 0.2)):
            self._shown, self._shown_done = now, done
            self.say(f"{self._activity}: {text}")

    def close(self) -> None:
        """Take the bar off the screen, if there is one."""


class BarProgress(LineProgress):
    _live: "Live | None" = None

    def _show(self, text: str, done: int, total: int | None, now: float) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        if done == total:
            self.close()
            return
        row = Table.grid(padding=(0, 1))
        row.add_row(Text(printable_lines(self._activity)), ProgressBar(total, done, width=30), Text(text))
        self._live = self._live or Live(
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()
        self._live.update(row, refresh=now - self._shown > 0.1)
        self._shown = now if now - self._shown > 0.1 else self._shown

    def close(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


def display() -> closing[LineProgress]:
    return closing(BarProgress() if sys.stderr.isatty() else LineProgress())
