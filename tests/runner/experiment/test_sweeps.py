from collections import Counter

import pandas as pd
import pytest
from sklearn.datasets import load_wine

import featsweep
from featsweep_algorithms.core.errors import InputError
from support.harness import centroid, fits


def test_a_jobs_rows_do_not_depend_on_the_sweep(run):
    sweep = run("dataset=iris,wine", "selector=lvw,relieff,sbs", "seed=1,2", "evaluation=holdout")
    for selector in ("lvw", "relieff"):
        alone = run("dataset=wine", f"selector={selector}", "seed=2", "evaluation=holdout")
        job = alone.summary["job"][0]
        for name in ("summary", "folds", "features", "frequency", "path", "candidates"):
            rows = sweep.table(name)
            rows = rows[rows["job"] == job].drop(columns="seed").reset_index(drop=True)
            pd.testing.assert_frame_equal(rows, alone.table(name), check_dtype=False)


@pytest.mark.parametrize("cluster", ["serial", "local"])
def test_searches_share_scored_subsets(run, tmp_path, cluster):
    settings = ["dataset=iris", "evaluation=none", "evaluation.inner_folds=2", f"cluster={cluster}"]
    result = run(*settings, "selector=sfs,sbs,exhaustive", *centroid(log=tmp_path / "log"))
    assert len(result.candidates) > 15
    # Each of the 15 subsets meets each of 2 inner folds once; the rest are the final curves' fits.
    curves = {tuple(map(tuple, rows["features"])) for _, rows in result.path.groupby("job")}
    assert len(fits(tmp_path / "log")) == 15 * 2 + 4 * len(curves)


@pytest.mark.parametrize("cluster", ["serial", "local"])
def test_jobs_share_rankings(run, tmp_path, cluster):
    scores = ["selector._target_=support.parts.logged_scores", f"selector.log={tmp_path / 'log'}"]
    run("selector=custom", *scores, "estimator=knn,lda", "k=2,3", f"cluster={cluster}")
    assert list(Counter(digest for _, digest, _ in fits(tmp_path / "log")).values()) == [1] * 6


def test_a_failed_job_is_recorded_and_the_rest_finish(run):
    summary = run("k=2", *centroid(fails="true,false")).summary
    assert summary["status"].tolist() == ["failed", "ok"]
    assert "this estimator always fails" in summary["error"][0]


def test_fail_fast_stops_at_the_first_failure(run):
    result = run("k=2", "fail_fast=true", *centroid(fails="true,false", seconds=0.1))
    assert result.summary["status"].tolist() == ["failed", "unfinished"]


def test_a_job_that_cannot_serve_its_data_is_named_first(run, capsys):
    sweep = ["dataset=noise,iris", "selector=exhaustive", "evaluation=none"]
    assert run(*sweep, quiet=False).summary["status"].tolist() == ["failed", "ok"]
    said = capsys.readouterr().err
    assert said.index("Will not run noise exhaustive") < said.index("Running")
    with pytest.raises(InputError, match="subsets"):
        run(*sweep, "fail_fast=true")


def test_a_dry_run_counts_fits_and_writes_nothing(run, tmp_path, capsys):
    plan = run("selector=relieff,sbs", "dry_run=true", quiet=False).summary
    assert not list(tmp_path.iterdir())
    assert plan["selector_fits"].tolist() == [36, 6]
    assert plan["subset_fits"][1] == 91 * 30 + 11 * 13 + 5 * 6
    assert (plan[["seconds", "megabytes"]] > 0).all(axis=None)
    assert "178 rows" in capsys.readouterr().out


def test_a_saved_run_gives_the_selected_columns_of_new_data(run, tmp_path):
    frame = load_wine(as_frame=True).frame
    frame.to_csv(tmp_path / "old.csv", index=False)
    new = frame.iloc[:3, -2::-1]
    new.to_csv(tmp_path / "new.csv", index=False)
    saved = featsweep.load(run("k=3", data=tmp_path / "old.csv", target="target").folder)
    for data in (new, tmp_path / "new.csv"):
        pd.testing.assert_frame_equal(
            saved.transform(data), new[saved.selected()], check_dtype=False
        )
    with pytest.raises(InputError, match="no column"):
        saved.transform(new.drop(columns=saved.selected()[0]))
