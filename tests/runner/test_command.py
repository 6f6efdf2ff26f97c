import csv
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pandas as pd
from sklearn.datasets import load_iris

import featsweep
from support.harness import ENVIRONMENT, FEATSWEEP, centroid, command


def test_the_default_run_ends_with_the_answer(tmp_path):
    done = command(cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [folder] = (tmp_path / "outputs").iterdir()
    run = featsweep.load(folder)
    [job] = run.summary.itertuples()
    for shown in (f"{job.score_mean:.3f}", f"{job.baseline_all:.3f}", job.features[0], folder.name):
        assert shown in done.stdout
    assert "1 of 1 jobs" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    assert (folder / "report.html").exists()


def test_a_terminal_gets_a_bar_with_time_left(tmp_path):
    ours, theirs = pty.openpty()
    words = [*FEATSWEEP, "cluster=serial", "k=2", "report=false", *centroid(seconds=0.01)]
    environment = ENVIRONMENT | {"TERM": "xterm"}
    process = subprocess.Popen(words, cwd=tmp_path, env=environment, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while more := os.read(ours, 4096):
            screen += more
    assert process.wait() == 0
    assert b"\x1b[" in screen
    assert b"of 1 jobs, 0:00:" in screen


def test_help_shows_examples_and_options():
    text = command("--help").stdout
    assert all(word in text for word in ("experiment=wine_sbs", "multisurf", "one_se", "resume"))


def test_a_mistake_is_one_line_with_no_traceback(tmp_path):
    done = command("selector=relif", cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_a_failed_job_sets_the_exit_status(tmp_path):
    sweep = ["-m", "cluster=serial", "k=2", "evaluation=none", *centroid(fails="true,false")]
    done = command(*sweep, cwd=tmp_path)
    assert done.returncode == 1
    assert "this estimator always fails" in done.stderr


def test_names_stay_text(tmp_path):
    names = ["=1+1", "-품종", "@${x}", "plain"]
    frame = load_iris(as_frame=True).frame.set_axis([*names, "품종, 1"], axis=1)
    frame.to_csv(tmp_path / "데이터 (1).csv", index=False)
    arguments = [
        "k=4",
        "--data",
        "데이터 (1).csv",
        "cluster=serial",
        "--target",
        "품종, 1",
        "out=r",
    ]
    done = command(*arguments, "evaluation=none", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert pd.read_parquet(tmp_path / "r/features.parquet")["feature"].tolist() == names
    for file in (tmp_path / "r").glob("*.csv"):
        with file.open(encoding="utf-8-sig") as text:
            assert not {cell for row in csv.reader(text) for cell in row} & set(names[:3])
    assert pd.read_csv(tmp_path / "r/features.csv")["feature"].tolist()[:2] == ["'=1+1", "'-품종"]


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, featsweep\n"
        "before = os.getenv('OMP_NUM_THREADS')\n"
        "run = featsweep.run(['dataset=iris', 'selector=relieff,sbs'], quiet=True)\n"
        "print(run.summary['status'].tolist(), os.getenv('OMP_NUM_THREADS') == before)\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("['ok', 'ok'] True\n", "")


def test_selectors_load_neither_dask_nor_hydra():
    code = (
        "import sys, featsweep_algorithms as a\n"
        "[getattr(a, name) for name in a.__all__]\n"
        "print({'dask', 'distributed', 'hydra', 'omegaconf', 'featsweep'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
