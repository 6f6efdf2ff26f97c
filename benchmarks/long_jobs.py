"""What the runner adds to a long job: `python benchmarks/long_jobs.py [NAME ...]`.

Each job is one fit. A plain script reads a Parquet file with pandas and calls the estimator. The
command also runs a cluster, keeps a journal, scores the selection and writes the tables and report.
Run it twice: the first time also compiles.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

import featsweep as ours
from timing import best_time, command, row

#: The run's own inner folds, so that a search does the same work both ways.
SEARCH = {"cv": StratifiedKFold(shuffle=True, random_state=0), "n_features_to_select": 10}
TREE = DecisionTreeClassifier(random_state=0)
#: The shape of the table, the selector, and the same on the command line.
JOBS = {
    "relieff": ((150_000, 40), ours.ReliefF(), []),
    "multisurf": ((18_000, 5_000), ours.MultiSURF(), []),
    "turf": ((14_000, 4_000), ours.TuRF(), []),
    "sbs": ((5_000, 220), ours.SequentialSelector(direction="backward", **SEARCH), []),
    "sfs": ((4_500, 80), ours.SequentialSelector(TREE, **SEARCH), ["estimator=tree"]),
    "exhaustive": ((400, 22), ours.ExhaustiveSelector(**SEARCH), []),
    "tree_importance": ((70_000, 100), ours.TreeImportance(random_state=0), []),
}


def plain_script(name, file):
    frame = pd.read_parquet(file)
    y = frame.pop("y")
    print(best_time(lambda: JOBS[name][1].fit(frame, y), 1))


def compare(name, file):
    shape, _, settings = JOBS[name]
    X, y = make_classification(*shape, n_informative=12, random_state=0)
    pd.DataFrame(scale(X).astype(np.float32)).add_prefix("f").assign(y=y).to_parquet(file)
    del X
    start = perf_counter()
    fit = float(subprocess.check_output([sys.executable, __file__, "--script", name, file]))
    script = perf_counter() - start
    job = [f"selector={name}", *settings, "k=10", "evaluation=none"]
    ran = command("--data", file, "--target", "y", *job)
    added = ran.seconds / script - 1
    times = (f"{seconds:.1f} s" for seconds in (fit, script, ran.seconds))
    verdict = f"{added:.0%}, {'met' if added < 0.2 else 'MISSED'}"
    row(f"{name}, {shape[0]:,} x {shape[1]:,}", *times, verdict, f"{ran.megabytes:,.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--script"]:
        plain_script(*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as folder:
            for name in sys.argv[1:] or JOBS:
                compare(name, Path(folder, "table.parquet"))
