"""Every selector on six kinds of table and at ten times their size, beside its quickest peer.

python benchmarks/breadth.py              the estimator, a cluster and the command line
python benchmarks/breadth.py l1 wide x10  only these selectors, tables, sizes or interfaces

It reads memory from /proc, so it needs Linux.
"""

import os
import re
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pandas as pd
from distributed import Client

from featsweep import on_cluster
from peers import CASES
from tables import TABLES
from timing import best_time, command, row

SIZES, INTERFACES = ("x1", "x10"), ("estimator", "cluster", "command")
#: A peer is not given more of a table once it is this many times slower on a part.
ENOUGH = 2
#: A run lists each subset that it tries. Past this size, one step of a search lists over 1e8 names.
MOST_LISTED = 10_000


def status(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def estimator(case, table):
    """Our time, the rise in peak memory, the peer's time, and whether it had the whole table."""
    time.sleep(0.1)  # The last peer's threads spin for a while.
    selector, before = case.selector(table), status("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")
    ours = best_time(fit := partial(selector.fit, table.X, table.y), 1)
    grown = status("VmHWM") - before
    ours = min(ours, best_time(fit, repeats=25, budget=0.3))
    part = None
    for share in (0.5**halvings for halvings in range(9, -1, -1)):
        last, part = part, table.part(share)
        if last is None:
            case.peer(part, selector)  # It compiles, or starts its processes.
        elif part.X.shape == last.X.shape:
            continue
        whole = part.X.shape == table.X.shape
        peer = best_time(partial(case.peer, part, selector), repeats=25 if whole else 1, budget=0.3)
        if whole or peer > max(ENOUGH * ours, 0.2):
            break
    return ours, grown, peer, whole


def cluster(case, table, client):
    with on_cluster(client):
        selector = case.selector(table)
        # A worker's first fit loads the compiled code.
        case.selector(part := table.part(1e-6)).fit(part.X, part.y)
        return best_time(lambda: selector.fit(table.X, table.y), repeats=3, budget=0.2)


def command_line(case, table, file):
    size = case.size(table)
    settings = [f"selector.{name}={value}" for name, value in case.settings.items()]
    job = [f"selector={case.config}", *settings, f"k={size}", f"max_k={min(size, 5)}"]
    return command(
        "--data", file, "--target", "y", *job, f"estimator={table.judge}", "evaluation=none"
    )


def seconds(value):
    return f"{value * 1000:.3g} ms" if value < 1 else f"{value:.3g} s"


def measure(name, table, interfaces, client, file):
    """The row's cells, and how many times faster than the peer the estimator is."""
    case, cells, ratio = CASES[name], [], None
    if "estimator" in interfaces:
        ours, grown, peer, whole = estimator(case, table)
        ratio, bound = peer / ours, "" if whole else "> "
        cells += [seconds(ours), bound + seconds(peer), f"{bound}{ratio:.1f}x", f"{grown:.0f} MB"]
    if "cluster" in interfaces:
        cells.append(seconds(cluster(case, table, client)))
    if "command" in interfaces and case.size(table) > MOST_LISTED:
        cells += ["not run", ""]
    elif "command" in interfaces:
        run = command_line(case, table, file)
        cells += [seconds(run.seconds), f"{run.megabytes:.0f} MB"]
    return cells, ratio


def main(words):
    def chosen(names):
        return [name for name in names if name in words] or list(names)

    if unknown := set(words) - {*CASES, *TABLES, *SIZES, *INTERFACES}:
        sys.exit(f"Unknown: {', '.join(unknown)}")
    interfaces, ratios = chosen(INTERFACES), {}
    titles = {
        "estimator": ["Estimator", "Peer", "Ratio", "Memory added"],
        "cluster": ["Cluster"],
        "command": ["Command", "Its peak memory"],
    }
    header = ["Table", "Selector", *(title for name in interfaces for title in titles[name])]
    row(*header)
    row(*["---"] * len(header))
    with ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "table.csv")
        client = stack.enter_context(loopback_client()) if "cluster" in interfaces else None
        for kind in chosen(TABLES):
            for size in chosen(SIZES):
                table = TABLES[kind]() if size == "x1" else TABLES[kind]().tenfold()
                label = f"{kind}, {len(table.y):,} x {table.X.shape[1]:,}"
                if "command" in interfaces:
                    frame = pd.DataFrame(table.X).add_prefix("f")
                    frame.assign(y=table.y).to_csv(file, index=False)
                for name in chosen(CASES):
                    if name != "chi2" or table.is_classes:
                        cells, ratios[label, name] = measure(name, table, interfaces, client, file)
                        row(label, name, *cells)
    if "estimator" in interfaces:
        for goal in (1, 2):
            below = sorted((ratio, key) for key, ratio in ratios.items() if ratio < goal)
            print(f"\n{len(below)} of {len(ratios)} are below {goal}x.")
        for ratio, (label, name) in below:
            print(f"{ratio:.2f}x {name} on {label}")


def loopback_client():
    return Client(
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        set_as_default=False,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"  # For the peers' worker processes.
    main(sys.argv[1:])
