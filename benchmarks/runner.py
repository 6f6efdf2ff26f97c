"""The runner's speed, as whole processes: `python benchmarks/runner.py [start|sweep|tiny|cold]`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from timing import best_time, command, row, show

IMPORTS = "import sklearn.neighbors, pandas, numba, hydra, distributed"
SWEEP = [
    "dataset=iris,wine,breast_cancer",
    "selector=relieff,multisurf,univariate,information_gain,sfs,sbs",
    "estimator=knn,naive_bayes",
]


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True)


def start():
    command("experiment=wine_sbs")
    ours = best_time(lambda: command("experiment=wine_sbs"), budget=15)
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
            first, second = (command(*arguments, environment=environment).seconds for _ in range(2))
        row(f"featsweep {' '.join(arguments)}", f"first {first:.1f} s", f"second {second:.1f} s")


def sweep():
    command("-m", *SWEEP)
    ours = best_time(lambda: command("-m", *SWEEP), budget=20)
    plain = best_time(lambda: python(Path(__file__).with_name("plain_sweep.py")), 1)
    show("3 data sets x 6 selectors x 2 estimators", ours, plain, 10)


def tiny():
    """No two jobs share work. The figure includes that work, so the runner's part is smaller."""
    small = ["-m", "dataset=iris", "selector=univariate", "k=2", "evaluation=holdout"]
    for cluster in ("local", "serial"):
        began = perf_counter()
        jobs = len(command(*small, "seed=range(500)", f"cluster={cluster}").summary)
        each = (perf_counter() - began) / jobs * 1000
        row(f"{jobs} tiny jobs, cluster={cluster}", f"{each:.0f} ms a job", "at most 100 ms")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["start", "cold", "sweep", "tiny"]:
        {"start": start, "cold": cold, "sweep": sweep, "tiny": tiny}[name]()
