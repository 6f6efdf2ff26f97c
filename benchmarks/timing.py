"""Times featsweep beside a peer, and prints each ratio beside its target."""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import pandas as pd
import psutil

PUBLIC_DATA = Path(os.environ.get("FEATSWEEP_DATA", Path(__file__).parents[2] / "shared" / "data"))


def best_time(call, repeats=5, budget=4.0):
    """The fastest of up to `repeats` calls. No further call starts after `budget` seconds."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


class Ran(NamedTuple):
    seconds: float
    #: The peak of all its processes together, with shared pages counted once.
    megabytes: float
    summary: pd.DataFrame


def command(*arguments, environment=None):
    """Runs the `featsweep` command, with its results in a folder that is then removed."""
    with tempfile.TemporaryDirectory() as out:
        words = [sys.executable, "-m", "featsweep", "-q", *map(str, arguments), f"out={out}"]
        start, peak = perf_counter(), 0
        with psutil.Popen(words, env=environment) as process:
            while True:
                with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                    status = process.wait(0.5)
                    break
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_full_info().pss for member in family))
        seconds = perf_counter() - start
        if status:
            raise subprocess.CalledProcessError(status, words)
        return Ran(seconds, peak / 1e6, pd.read_parquet(Path(out, "summary.parquet")))


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def show(case, ours, peer, target):
    """One Markdown table row: both times, how many times faster we are, and the target."""
    ratio = peer / ours
    verdict = "met" if ratio >= target else "MISSED"
    row(case, f"{ours:.3g} s", f"{peer:.3g} s", f"{ratio:.1f}x", f"{target:g}x, {verdict}")
