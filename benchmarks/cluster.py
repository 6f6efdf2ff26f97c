"""How the cluster scales: `python benchmarks/cluster.py [CASE ...]`. All cases take 15 minutes."""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

import featsweep
from featsweep.cluster.connect import connect
from featsweep.cluster.embedded import Embedded
from featsweep.config.schema import ClusterConfig
from featsweep.console import Console
from featsweep.experiment.dispatch import Journaled
from featsweep.store.journal import Journal
from featsweep_algorithms.core.executor import Executor, using
from timing import row, show

ONE_FIT = ["evaluation=none", "max_k=1"]


def run(*overrides, **options):
    """Seconds, start-up included."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        saved = featsweep.run([*overrides, "report=false", f"out={out}"], quiet=True, **options)
        assert set(saved.summary["status"]) == {"ok"}, saved.summary["error"].tolist()
        return time.perf_counter() - start


def table(rows, columns):
    X, y = make_classification(rows, columns, random_state=0)
    return {"data": pd.DataFrame(X, copy=False).add_prefix("f").assign(y=y), "target": "y"}


def two_workers():
    forest = [
        "dataset=wine",
        "selector=sbs",
        "estimator=random_forest",
        "estimator.n_estimators=200",
    ]
    run("k=1", *ONE_FIT, **table(3000, 1000))
    for name, settings, data in (
        ("random forest, backward", [*forest, "k=1"], {}),
        ("ReliefF", ["k=1", "estimator=naive_bayes"], table(80_000, 1000)),
    ):
        one, two = (run(*settings, *ONE_FIT, f"cluster.workers={n}", **data) for n in (1, 2))
        show(f"{name}: 2 workers against 1", two, one, 1.8)


def busy(name, goal, workers, threads, *overrides, **data):
    with tempfile.NamedTemporaryFile("r") as log:
        sleeper = [
            "estimator=custom",
            "estimator._target_=sleeper.Sleeper",
            f"estimator.log={log.name}",
        ]
        cluster = [f"cluster.workers={workers}", f"cluster.threads={threads}"]
        run(*overrides, *sleeper, "scoring={_target_:sleeper.score}", *cluster, **data)
        starts = np.loadtxt(log)
    span, slots = np.ptp(starts) + 0.25, workers * threads
    share = len(starts) * 0.25 / (span * slots)
    row(
        f"{name}, {slots} slots",
        f"{len(starts):,} fits in {span:.0f} s",
        f"{share:.0%} busy",
        goal,
    )


def slots_64():
    search_on_64(100, 50)


def slots_64_wide():
    search_on_64(200, 185)


def search_on_64(width, k):
    search = ["selector=sbs", f"k={k}", *ONE_FIT]
    busy(f"one backward search, {width} to {k}", "85%", 8, 8, *search, **table(100, width))


def slots_256():
    sweep = ["selector=sbs,sfs,relieff", "seed=range(3)", "max_k=20"]
    busy("a sweep of 9 jobs", "80%", 8, 32, *sweep, **table(100, 20))


def journal():
    cancer = scale(load_breast_cancer().data), load_breast_cancer().target
    tall = make_classification(5000, 40, random_state=0)
    cases = {
        "ReliefF, 12,000 x 1,000": (
            featsweep.ReliefF(),
            make_classification(12_000, 1000, random_state=0),
        ),
        "nearest neighbours, backward": (
            featsweep.SequentialSelector(
                KNeighborsClassifier(), n_features_to_select=1, direction="backward"
            ),
            tall,
        ),
        "decision tree, forward": (
            featsweep.SequentialSelector(
                DecisionTreeClassifier(random_state=0), n_features_to_select=12
            ),
            cancer,
        ),
        "nearest neighbours, exhaustive": (featsweep.ExhaustiveSelector(max_features=4), cancer),
    }

    def fit(selector, data, journaled):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            kept = Journal(Path(folder, "journal"), "") if journaled else None
            with using(Journaled(Executor(), kept) if kept else Executor()):
                clone(selector).fit(*data)
            if kept:
                kept.close()
            return time.perf_counter() - start

    for name, case in cases.items():
        bare, kept = np.min([[fit(*case, on) for on in (False, True)] for _ in range(3)], axis=0)
        row(
            f"{name}",
            f"{bare:.2f} s",
            f"{kept:.2f} s journaled",
            f"{kept / bare - 1:+.1%}",
            "under 5%",
        )


def memory():
    """The driver's and scheduler's memory through an exhaustive search of 2**20 - 1 subsets."""
    with tempfile.TemporaryDirectory() as folder:
        table(60, 20)["data"].to_csv(Path(folder, "t.csv"), index=False)
        words = ["--data", "t.csv", "--target", "y", "selector=exhaustive", "evaluation=none"]
        words += ["selector.max_subsets=2000000", "estimator=naive_bayes", "report=false"]
        driver = psutil.Popen([sys.executable, "-m", "featsweep", "-q", *words], cwd=folder)
        samples = []
        while driver.poll() is None:
            try:
                if len(crew := driver.children(recursive=True)) > 2:
                    scheduler = sorted(crew, key=lambda process: process.create_time())[1]
                    samples.append([p.memory_info().rss / 1e6 for p in (driver, scheduler)])
            except psutil.Error:
                break
            time.sleep(0.2)
        assert driver.wait() == 0
    for name, sizes in zip(("driver", "scheduler"), np.array(samples).T, strict=True):
        quarters = " | ".join(f"{part.max():.0f} MB" for part in np.array_split(sizes, 4))
        row(f"{name}, peak in each quarter of {len(sizes) / 5:.0f} s", f"{quarters}")


def gigabyte():
    """Counts all that crosses loopback, so nothing else may be using it."""
    data = table(25_000, 5000)
    sweep = [
        "selector=univariate",
        "estimator=naive_bayes",
        "k=3,5",
        "max_k=5",
        "evaluation.folds=3",
    ]
    before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    seconds = run(*sweep, "seed=0,1", "cluster.workers=2", **data)
    sent = (psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before) / 1e9
    row(
        "1 GB, 4 jobs of 4 folds, 2 workers",
        f"{seconds:.0f} s",
        f"{sent / 2:.2f} GB to each worker",
    )


class Nothing(featsweep.Shared):
    pass


def nothing(shared, items):
    return items


def task_cost():
    config, count = ClusterConfig("local", workers=2, threads=16), 3000
    with (
        closing(Embedded(config, "sleeper")) as embedded,
        connect(config, embedded, Path(), Console()) as executor,
    ):
        executor.shortest_pack = executor.longest_pack = 0
        executor.map(nothing, Nothing(), range(200))
        me = psutil.Process()
        processes = [me, *sorted(me.children(recursive=True), key=lambda p: p.create_time())[1:]]
        before = np.array([sum(process.cpu_times()[:2]) for process in processes])
        executor.map(nothing, Nothing(), range(count))
        spent = np.array([sum(process.cpu_times()[:2]) for process in processes]) - before
    driver, scheduler, *workers = spent / count * 1000
    row(
        "CPU for one task",
        f"driver {driver:.2f} ms",
        f"scheduler {scheduler:.2f} ms",
        f"worker {sum(workers):.2f} ms",
    )


CASES = {
    f.__name__: f
    for f in (two_workers, slots_64, slots_64_wide, slots_256, journal, memory, gigabyte, task_cost)
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        CASES[case]()
