"""Folders that are unfinished, damaged or someone else's, and what a report leaves behind."""

import json
import shutil
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pandas as pd
import pytest

import featsweep
from featsweep.report import write_report
from featsweep_algorithms.core.errors import InputError

GATED = """
from threading import Event
from sklearn.naive_bayes import GaussianNB

opened = Event()

class Gated(GaussianNB):
    def fit(self, X, y):
        if X.shape[1] == 3:
            opened.wait(120)
        return super().fit(X, y)
"""


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest), "utf-8")


def test_a_search_is_reported_while_it_runs(tmp_path, monkeypatch, read_report):
    (tmp_path / "gated_for_report.py").write_text(GATED)
    monkeypatch.syspath_prepend(tmp_path)
    from gated_for_report import opened

    folder = tmp_path / "run"
    overrides = "dataset=iris selector=sfs evaluation=holdout cluster=serial estimator=custom"
    overrides += f" estimator._target_=gated_for_report.Gated out={folder}"
    with ThreadPoolExecutor() as pool:
        running = pool.submit(featsweep.run, overrides, quiet=True)
        try:
            while not (folder / "summary.parquet").exists() or featsweep.load(folder).path.empty:
                assert not running.done(), running.result()
                time.sleep(0.1)
            early = read_report(folder)
        finally:
            opened.set()
        running.result()
    assert "0 of 1 job finished" in early.answer
    assert "no held-out score yet" in early.answer
    assert "Best so far of sfs" in early.answer
    assert "search’s own score" in early.labels("size-iris-sfs")
    assert "held-out" not in early.labels("size-iris-sfs")
    assert "Held-out accuracy is" in (folder / "report.html").read_text("utf-8")


def test_a_run_that_has_only_just_begun(copy_of, read_report):
    folder = copy_of("sweep")
    for table in folder.glob("*.parquet"):
        table.unlink()
    edit_manifest(folder, lambda manifest: manifest.update(status="running"))
    report = read_report(folder)
    assert "0 of 12 jobs finished" in report.answer
    assert list(report.sections) == ["Reproduce"]
    assert not report.figures


def test_a_resumed_run_caught_between_two_tables(copy_of, read_report):
    folder = copy_of("sweep")
    for name in ("folds", "features", "frequency", "path"):
        pd.read_parquet(folder / f"{name}.parquet").query("dataset == 'iris'").to_parquet(
            folder / f"{name}.parquet"
        )
    edit_manifest(folder, lambda manifest: manifest.update(status="running"))
    report = read_report(folder)
    assert "3 of 12 jobs finished" in report.answer
    assert "univariate: unfinished" in report.text("Leaderboard")
    assert "Across data sets" not in report.sections


def test_only_its_own_outdated_figures_are_removed(copy_of):
    figures = copy_of("wine_sbs") / "figures"
    shutil.copy(figures / "size-wine-sbs.svg", figures / "my copy.svg")
    (figures / "mine.svg").write_bytes(b"\xff")
    edit_manifest(figures.parent, lambda m: m["jobs"][0]["names"].update(selector="../../up"))
    write_report(figures.parent)
    assert {path.stem for path in figures.iterdir()} == {"size-wine-up", "my copy", "mine"}


def test_the_same_tables_give_the_same_files_and_nothing_is_imported(copy_of, report_of):
    folder = copy_of("names")
    shutil.rmtree(folder / "figures")
    (folder / "bait.py").write_text("raise SystemExit('imported')")
    edit_manifest(folder, lambda m: m["jobs"][0]["config"]["selector"].update(_target_="bait.X"))
    script = (
        "import sys; from featsweep.report import write_report; write_report('.');"
        "print(*{'sklearn', 'hydra', 'numba', 'matplotlib.pyplot'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, "", "")
    again = {path.stem: path.read_text("utf-8") for path in (folder / "figures").iterdir()}
    assert again == report_of("names").figures


def test_the_callers_style_is_neither_used_nor_changed(copy_of, report_of, read_report):
    folder = copy_of("names")
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True, "axes.grid": True}):
        before = matplotlib.rcParams.copy()
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            filters = list(warnings.filters)
            report = read_report(folder)
            assert warnings.filters == filters
        assert dict.__eq__(matplotlib.rcParams, before)
    assert report.html == report_of("names").html


def test_a_leak_is_on_top(tmp_path, read_report):
    frame = pd.DataFrame(
        {"noise": [0.5, 1.7, 2.9, 0.1, 0.3] * 12, "answer": [3, 4] * 30, "y": [*"ab"] * 30}
    )
    overrides = f"selector=univariate k=1 cluster=serial report=false out={tmp_path}"
    report = read_report(featsweep.run(overrides, data=frame, target="y", quiet=True).folder)
    assert "from one feature (answer)" in report.answer
    assert "The data was a frame" in report.text("Reproduce")


def test_negative_and_infinite_scores_are_drawn(copy_of, read_report):
    folder = copy_of("seeds")
    features = pd.read_parquet(folder / "features.parquet")
    features["score"] = features["rank"].map({1: float("inf"), 2: 3.0, 3: float("nan"), 4: -8.0})
    features.to_parquet(folder / "features.parquet")
    report = read_report(folder)
    assert "infinite" in report.text("Feature scores")
    assert {"−5", "0", "5"} < set(report.labels("scores-iris-univariate"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda run: (run / "manifest.json").unlink(), "not a run folder"),
        (lambda run: edit_manifest(run, lambda m: m.update(jobs=[])), "manifest .* is damaged"),
        (lambda run: edit_manifest(run, lambda m: m["jobs"][0].update(names={})), "is damaged"),
        (lambda run: (run / "summary.parquet").unlink(), "lost summary.parquet"),
        (lambda run: (run / "folds.parquet").unlink(), "lost folds.parquet"),
        (lambda run: (run / "path.parquet").write_text("x"), "path.parquet is damaged"),
        (lambda run: shutil.copy(run / "folds.parquet", run / "path.parquet"), "is damaged"),
        (lambda run: (shutil.rmtree(run / "figures"), (run / "figures").touch()), "Cannot write"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(copy_of, damage, message):
    folder = copy_of("wine_sbs")
    before = (folder / "report.html").read_bytes()
    damage(folder)
    with pytest.raises(InputError, match=message):
        write_report(folder)
    assert (folder / "report.html").read_bytes() == before
