"""Times featsweep beside a peer, and prints each ratio beside its target."""

import os
from pathlib import Path
from time import perf_counter

PUBLIC_DATA = Path(os.environ.get("FEATSWEEP_DATA", Path(__file__).parents[2] / "shared" / "data"))


def best_time(call, repeats=5, budget=4.0):
    """The fastest of up to `repeats` calls. No further call starts after `budget` seconds."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def show(case, ours, peer, target):
    """One Markdown table row: both times, how many times faster we are, and the target."""
    ratio = peer / ours
    verdict = "met" if ratio >= target else "MISSED"
    row(case, f"{ours:.3g} s", f"{peer:.3g} s", f"{ratio:.1f}x", f"{target:g}x, {verdict}")
