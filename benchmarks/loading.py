"""Loading beside `pandas.read_csv`: time, and peak memory.

    python benchmarks/loading.py          the cases with targets
    python benchmarks/loading.py more     other shapes and contents
    python benchmarks/loading.py CASE...  some of them, by name

Our time is the whole of `load_dataset`, checks and kinds included; pandas only parses.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from featsweep.config.dataset import DatasetConfig
from featsweep.data.load import load_dataset
from timing import best_time, show

RANDOM = np.random.default_rng(0)
# Linux only. The peak of a new process, with the interpreter and all imports in it.
PEAK = """
import sys
from featsweep.config.dataset import DatasetConfig
from featsweep.data.load import load_dataset
values = load_dataset(DatasetConfig(path=sys.argv[1], target="y"), 0).table.values
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(int(peak.split()[1]) * 1024, values.nbytes, values.dtype)
"""


def snps(n_rows, n_columns):
    return list(RANDOM.integers(0, 3, (n_columns, n_rows), np.int8))


def reals(n_rows, n_columns):
    return list(RANDOM.normal(size=(n_columns, n_rows)).round(6))


def with_gaps(columns):
    return [pa.array(column, mask=RANDOM.random(len(column)) < 0.05) for column in columns]


def mixed(n_rows):
    labels = [RANDOM.choice(["north", "south", "east", "west"], n_rows) for _ in range(4)]
    return [np.arange(n_rows), *labels, *snps(n_rows, 5), *with_gaps(reals(n_rows, 10))]


TARGETS = {
    "wide": ("1,600 x 10,000 SNPs", lambda: snps(1600, 10_000)),
    "wide_reals": ("1,600 x 10,000 reals", lambda: reals(1600, 10_000)),
    "tall": ("1,000,000 x 20 reals", lambda: reals(1_000_000, 20)),
}
MORE = {
    "tall_mixed": ("1,000,000 x 20: an id, labels, gaps", lambda: mixed(1_000_000)),
    "tall_snps": ("1,000,000 x 20 SNPs", lambda: snps(1_000_000, 20)),
    "wide_gaps": ("1,600 x 10,000 SNPs with gaps", lambda: with_gaps(snps(1600, 10_000))),
    "wider": ("200 x 100,000 SNPs", lambda: snps(200, 100_000)),
    "small": ("1,000 x 20 reals", lambda: reals(1000, 20)),
}


def write(columns, path):
    named = {f"f{position}": column for position, column in enumerate(columns)}
    table = pa.table(named | {"y": RANDOM.integers(0, 2, len(columns[0]))})
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))


def measure(title, path):
    config = DatasetConfig(path=str(path), target="y")
    ours = best_time(lambda: load_dataset(config, 0))
    show(title, ours, best_time(lambda: pd.read_csv(path)), 1)
    output = subprocess.check_output([sys.executable, "-c", PEAK, path], text=True)
    peak, size, kind = output.split()
    peak, size = int(peak) / 1e6, int(size) / 1e6
    limit = 3 * size + 300
    verdict = "met" if peak < limit else "MISSED"
    return f"| {title} | {size:.0f} MB, {kind} | {peak:.0f} MB | {limit:.0f} MB, {verdict} |"


def main(arguments):
    names = MORE if arguments == ["more"] else arguments or TARGETS
    memory = ["", "| Case | Matrix | Peak | Limit |", "|---|---|---|---|"]
    print("| Case | featsweep | pandas | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name in names:
            title, make = (TARGETS | MORE)[name]
            write(make(), path)
            memory.append(measure(title, path))
    print("\n".join(memory))


if __name__ == "__main__":
    main(sys.argv[1:])
