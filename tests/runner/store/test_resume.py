import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client
from sklearn.datasets import load_iris

import featsweep
from featsweep.store.differences import table_differences
from featsweep_algorithms.core.errors import InputError
from support.faults import Faults
from support.harness import centroid, command, family, fits, is_gone, remote, table_files, until


class LongSearch:
    """One search of about 180 fits, and the tables of an unbroken run of it."""

    def __init__(self, folder):
        self.log = folder / "log"
        self.settings = [
            "selector=sbs",
            "evaluation=none",
            "evaluation.inner_folds=2",
            "report=false",
        ]
        self.settings += centroid(seconds=0.04, log=self.log)
        featsweep.run([*self.settings, "cluster.workers=4", f"out={folder / 'r'}"], quiet=True)
        self.tables = table_files(folder / "r")

    def start(self, processes, out, *more, after=60):
        self.log.unlink()
        driver = processes.featsweep(*self.settings, f"out={out}", *more)
        until(lambda: len(fits(self.log)) >= after or driver.poll() is not None)
        return driver


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    return LongSearch(tmp_path_factory.mktemp("search"))


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_search_goes_on_from_the_middle(search, processes, tmp_path, blow):
    driver = search.start(processes, tmp_path / "r", "cluster.workers=1", after=130)
    crew, when = family(driver), time.time()
    driver.send_signal(blow)
    said = driver.communicate()[1]
    until(lambda: all(map(is_gone, crew)), 30)
    assert len(crew) == 3
    if blow != signal.SIGKILL:
        assert f"featsweep resume {tmp_path / 'r'}" in said
        assert "Traceback" not in said
    before = fits(search.log)
    (tmp_path / "r").rename(tmp_path / "moved")
    featsweep.resume(tmp_path / "moved", ["cluster=serial"], quiet=True)
    assert table_files(tmp_path / "moved") == search.tables
    again = {digest for _, digest, _ in fits(search.log)[len(before) :]}
    # The first 60 fits ended more than two seconds before the blow, since each sleeps 0.04 s.
    assert before[59][2] < when - 2
    assert not again & {digest for _, digest, _ in before[:60]}


def test_a_running_search_can_be_read_and_reported_but_not_joined(search, processes, tmp_path):
    driver = search.start(processes, tmp_path, "cluster=serial", "estimator.seconds=0.2", after=30)
    path = until(
        lambda: (
            "path" in (r := featsweep.load(tmp_path)).tables
            and len(r.path)
            and r.path["size"].tolist()
        )
    )
    assert path[-1] == 13
    with pytest.raises(InputError, match="Another featsweep process"):
        featsweep.resume(tmp_path)
    assert command("report", tmp_path).returncode == 0
    assert featsweep.load(tmp_path).summary["status"].tolist() == ["unfinished"]
    assert driver.poll() is None


def test_a_lost_scheduler_stops_the_run_and_another_cluster_ends_it(search, processes, tmp_path):
    scheduler, address = processes.scheduler()
    processes.worker(address, threads=2)
    with Client(address, timeout=180, set_as_default=False) as client:
        client.wait_for_workers(1, timeout=180)
    driver = search.start(processes, tmp_path / "r", *remote(address), "cluster.wait=5")
    processes.kill(scheduler)
    said = driver.communicate(timeout=120)[1]
    assert driver.returncode == 1
    assert "scheduler has not answered for 5 s" in said
    assert "featsweep resume" in said
    assert "Traceback" not in said
    featsweep.resume(tmp_path / "r", ["cluster=local", "cluster.workers=4"], quiet=True)
    assert table_files(tmp_path / "r") == search.tables


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", tmp_path]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_loses_nothing(search, small_disk, processes):
    driver = search.start(processes, small_disk / "r", "cluster.workers=1")
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(3 << 20))
    said = driver.communicate(timeout=120)[1]
    assert driver.returncode == 1
    assert "featsweep resume" in said
    assert "Traceback" not in said
    for file in (small_disk / "r").glob("*.parquet"):
        assert "job" in pd.read_parquet(file)
    (small_disk / "filler").unlink()
    featsweep.resume(small_disk / "r", ["cluster.workers=4"], quiet=True)
    assert table_files(small_disk / "r") == search.tables


def test_random_faults_leave_the_tables_as_they_were(tmp_path):
    faults = Faults(tmp_path)
    assert sum(len(faults.round(seed)) for seed in range(2)) >= 4


def test_a_used_folder_is_never_overwritten(run, tmp_path):
    folder = run("k=2").folder
    before = table_files(folder)
    with pytest.raises(InputError, match="already holds a run"):
        run("k=3", f"out={folder}")
    with pytest.raises(InputError, match="is in use"):
        run(f"out={tmp_path}")
    with pytest.raises(InputError, match="keeps its k"):
        featsweep.resume(folder, ["k=3"])
    assert table_files(featsweep.resume(folder, quiet=True).folder) == before


@pytest.fixture
def half_failed(run, tmp_path):
    """A run of a file with one failed job, so that it keeps its journal."""
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    estimators = centroid(fails="true,false", log=tmp_path / "log")
    return run("k=2", *estimators, data=tmp_path / "iris.csv", target="target").folder


def test_resume_refuses_changed_data_and_accepts_a_moved_copy(half_failed, tmp_path):
    file = tmp_path / "iris.csv"
    shutil.copy(file, tmp_path / "copy.csv")
    file.write_text(file.read_text().replace("5.1", "5.2", 1))
    with pytest.raises(InputError, match="has changed"):
        featsweep.resume(half_failed, quiet=True)
    before, n_fits = table_files(half_failed), len(fits(tmp_path / "log"))
    featsweep.resume(half_failed, data=tmp_path / "copy.csv", quiet=True)
    assert (table_files(half_failed), len(fits(tmp_path / "log"))) == (before, n_fits)


def test_work_of_other_code_is_never_reused(tmp_path):
    module = tmp_path / "mine.py"
    module.write_text("def score(X, y):\n    return X.var(axis=0)\n")
    sweep = ["-m", "k=1", "selector=custom", "selector._target_=mine.score", "report=false"]
    command(*sweep, *centroid(fails="true,false"), "cluster=serial", "out=r", cwd=tmp_path)
    assert featsweep.load(tmp_path / "r").summary["features"][1] == ["proline"]
    module.write_text("def score(X, y):\n    return -X.var(axis=0)\n")
    assert "never mixed" in command("resume", tmp_path / "r").stderr
    assert featsweep.load(tmp_path / "r").summary["features"][1] == ["nonflavanoid_phenols"]


def test_verify_says_identical_or_shows_what_differs(run):
    timed = ["selector=lvw", "selector.time_limit=0.05", "selector.patience=100000"]
    folder = run(*timed, "dataset=breast_cancer", "evaluation=holdout").folder
    assert featsweep.verify(folder, quiet=True) == []
    folds = pd.read_parquet(folder / "folds.parquet")
    folds.loc[0, "test_score"] = 0.125
    folds.to_parquet(folder / "folds.parquet")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["versions"]["numpy"] = "1.0"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    done = command("verify", folder)
    assert done.returncode == 1
    assert "folds: test_score differs in 1 rows" in done.stdout
    assert "numpy 1.0" in done.stdout


def test_a_folder_of_a_newer_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="newer featsweep"):
        featsweep.load(tmp_path)


def test_a_run_of_format_1_opens_whole(tmp_path):
    """The folder was written by the first release and must never be made again."""
    saved = Path(__file__).parent / "format1"
    folder = shutil.copytree(saved, tmp_path / "r")
    run = featsweep.load(folder)
    assert all(len(run.table(name)) for name in run.manifest["tables"])
    assert run.summary["status"].tolist() == ["ok", "ok"]
    assert len(run.selected(run.summary["job"][0])) == 2
    assert command("report", folder).returncode == 0
    assert table_differences(saved, featsweep.resume(folder, quiet=True).folder) == []
