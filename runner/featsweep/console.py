"""What a run says as it goes: results on standard output, progress on standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from time import monotonic
from typing import TextIO

from rich.cells import cell_len

#: Takes how many jobs have ended, and the sum of the running jobs' finished shares.
Show = Callable[[int, float], None]
# A name from a file must not be able to send commands to the terminal.
_CONTROLS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160)) if code != 10}


class Console:
    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._said_compiling = False

    def say(self, text: str = "") -> None:
        self._print(text, sys.stdout)

    def aside(self, text: str) -> None:
        self._print(text, sys.stderr)

    def _print(self, text: str, stream: TextIO) -> None:
        # A closed pipe or a full log must not end a run.
        with suppress(OSError):
            if not self._quiet:
                print(printable(text), file=stream, flush=True)

    def compiling(self) -> None:
        if not self._said_compiling:
            self._said_compiling = True
            self.aside("Compiling kernels for this machine. Later runs reuse them.")

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """The first row is the header."""
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
            self.say("  ".join(cells).rstrip())

    @contextmanager
    def progress(self, n_jobs: int) -> Iterator[Show]:
        start = last_line = monotonic()
        done = 0.0
        on_terminal = sys.stderr.isatty() and not self._quiet

        def show(ended: int, partly: float) -> None:
            nonlocal done, last_line
            done, now = max(done, min(1, (ended + partly) / n_jobs)), monotonic()
            left = timedelta(seconds=round((now - start) * (1 - done) / done)) if done else "?"
            text = f"{done:.0%}, {ended} of {n_jobs} jobs, {left} left"
            if on_terminal:
                bar.update(task, completed=done, description=text)
            # Lines in a log grow rarer as a run grows older.
            elif ended == n_jobs or now - last_line > min(300, 2 + (now - start) / 5):
                last_line = now
                self.aside(text)

        if not on_terminal:
            yield show
            return
        from rich.console import Console as Terminal
        from rich.progress import BarColumn, Progress

        terminal = Terminal(stderr=True)
        with Progress(BarColumn(), "{task.description}", console=terminal, transient=True) as bar:
            task = bar.add_task("starting", total=1)
            yield show


def printable(text: str) -> str:
    return text.translate(_CONTROLS)
