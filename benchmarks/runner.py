"""The runner's speed, as whole processes: `python benchmarks/runner.py [start|sweep|tiny|cold]`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import pandas as pd

from timing import best_time, row, show

IMPORTS = "import sklearn.neighbors, pandas, numba, hydra, distributed"
SWEEP = [
    "dataset=iris,wine,breast_cancer",
    "selector=relieff,multisurf,univariate,information_gain,sfs,sbs",
    "estimator=knn,naive_bayes",
]


def featsweep(*arguments, environment=None):
    """Runs the command, and returns its summary."""
    with tempfile.TemporaryDirectory() as out:
        words = [sys.executable, "-m", "featsweep", "-q", *arguments, f"out={out}"]
        subprocess.run(words, check=True, env=environment)
        return pd.read_parquet(Path(out, "summary.parquet"))


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True)


def start():
    featsweep("experiment=wine_sbs")
    ours = best_time(lambda: featsweep("experiment=wine_sbs"), budget=15)
    imports = best_time(lambda: python("-c", IMPORTS), budget=15)
    row(
        "wine_sbs",
        f"{ours:.2f} s",
        f"imports {imports:.2f} s",
        f"{ours / imports:.2f}x",
        "at most 2.5x",
    )


def cold():
    for arguments in (["experiment=wine_sbs"], []):
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            first, second = (
                best_time(lambda: featsweep(*arguments, environment=environment), 1)  # noqa: B023
                for _ in range(2)
            )
        row(f"featsweep {' '.join(arguments)}", f"first {first:.1f} s", f"second {second:.1f} s")


def sweep():
    featsweep("-m", *SWEEP)
    ours = best_time(lambda: featsweep("-m", *SWEEP), budget=20)
    plain = best_time(lambda: python(Path(__file__).with_name("plain_sweep.py")), 1)
    show("3 data sets x 6 selectors x 2 estimators", ours, plain, 10)


def tiny():
    """No two jobs share work. The figure includes that work, so the runner's part is smaller."""
    small = ["-m", "dataset=iris", "selector=univariate", "k=2", "evaluation=holdout"]
    for cluster in ("local", "serial"):
        began = perf_counter()
        jobs = len(featsweep(*small, "seed=range(500)", f"cluster={cluster}"))
        each = (perf_counter() - began) / jobs * 1000
        row(f"{jobs} tiny jobs, cluster={cluster}", f"{each:.0f} ms a job", "at most 100 ms")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["start", "cold", "sweep", "tiny"]:
        {"start": start, "cold": cold, "sweep": sweep, "tiny": tiny}[name]()
