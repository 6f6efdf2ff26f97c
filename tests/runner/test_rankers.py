"""The filter and embedded rankers through the runner, and fanned out over a cluster."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.base import clone

import featsweep
from support.harness import Processes, remote, table_files

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "own_selector.py"


@pytest.fixture(scope="module")
def client():
    with Processes() as processes:
        _, address = processes.scheduler()
        for _ in range(2):
            processes.worker(address)
        with Client(address, timeout=180, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
            yield client


def untidy_frame(n_rows, n_columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("f")
    colour = rng.choice(["red", "green", "blue"], n_rows)
    y = np.where(frame.f0 + (colour == "red") + rng.normal(size=n_rows) > 0.5, "yes", "no")
    frame = frame.assign(colour=colour)
    frame.iloc[::9, -3:] = None
    return frame, y


@pytest.mark.parametrize(
    ("ranker", "n_columns"),
    [
        (featsweep.InformationGain(), 3000),
        (featsweep.EntropyTree(), 20),
        (featsweep.MRMR(), 3000),
        (featsweep.Univariate(), 3000),
        (featsweep.Univariate(test="mutual_information", random_state=0), 20),
        (featsweep.L1Selector(), 600),
        (featsweep.L2Selector(), 600),
        (featsweep.TreeImportance(n_estimators=20, random_state=0), 100),
        (featsweep.TreeImportance(importance="permutation", n_estimators=5, random_state=0), 20),
        (featsweep.RFE(), 100),
    ],
    ids=repr,
)
def test_a_cluster_gives_the_same_bits(client, ranker, n_columns):
    X, y = untidy_frame(400, n_columns)
    with featsweep.on_cluster(client):
        spread = clone(ranker).fit(X, y)
    alone = clone(ranker).set_params(n_jobs=1).fit(X, y)
    np.testing.assert_array_equal(spread.feature_importances_, alone.feature_importances_)
    np.testing.assert_array_equal(spread.ranking_, alone.ranking_)


def test_the_manuals_selector_reaches_every_worker(client):
    def tasks_run():
        counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
        return np.array(list(counts.values()))

    selector = runpy.run_path(EXAMPLE)["KolmogorovSmirnov"](2)
    X, y = untidy_frame(400, 300)
    before = tasks_run()
    with featsweep.on_cluster(client):
        scores = selector.fit(X, y).feature_importances_
    assert (tasks_run() > before).all()
    assert selector.get_feature_names_out().tolist() == ["f0", "colour"]
    np.testing.assert_array_equal(scores, selector.fit(X, y).feature_importances_)


def test_a_sweep_saves_the_same_tables_on_a_cluster(run, client):
    X, y = untidy_frame(90, 5)
    names = "information_gain,entropy_tree,univariate,mrmr,l1,l2,tree_importance,rfe"
    sweep = [f"selector={names}", "evaluation.folds=2", "evaluation.inner_folds=2"]
    data = {"data": X.assign(y=y), "target": "y"}
    alone, spread = run(*sweep, **data), run(*sweep, *remote(client.scheduler.address), **data)
    assert set(alone.summary.status) == {"ok"}
    assert {"tree", "tests", "steps", "coefficients", "penalties"} <= set(alone.tables)
    assert table_files(spread.folder) == table_files(alone.folder)


def test_l1_is_sparse_on_one_problem_and_not_on_the_other(run):
    result = run("experiment=l1_vs_l2", "evaluation=none", "k=4")
    chosen = result.coefficients.query("chosen")
    zeros = (
        (chosen.coefficient == 0)
        .groupby([chosen.selector, chosen["dataset.source.n_informative"]])
        .sum()
    )
    assert zeros["l1", 4] > 10
    assert zeros["l1", 20] == zeros["l2", 4] == zeros["l2", 20] == 0


def test_an_unfit_selector_is_refused_before_any_work(run, tmp_path):
    with pytest.raises(ValueError, match="goes below 0"):
        run("dataset=redundant_linear", "selector=univariate", "selector.test=chi2")
    assert not list(tmp_path.iterdir())
