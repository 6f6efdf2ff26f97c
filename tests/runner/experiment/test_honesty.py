from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featsweep import ReliefF

SELECTORS = sorted(
    {file.stem for file in (Path(__file__).parents[3] / "conf/selector").glob("*.yaml")}
    - {"custom"}
)
# These would take hours on 2,000 features as they are.
NARROWED = {
    "exhaustive": ["selector.min_features=1", "k=1"],
    "sbs": ["selector.step=100"],
    "sbfs": ["prefilter=univariate", "prefilter_k=30"],
}


@pytest.mark.parametrize("selector", SELECTORS)
def test_pure_noise_scores_at_chance(run, selector):
    settings = [
        "dataset=noise",
        f"selector={selector}",
        "k=5",
        "max_k=1",
        "evaluation.inner_folds=2",
    ]
    [job] = run(*settings, *NARROWED.get(selector, [])).summary.itertuples()
    assert job.status == "ok", job.error
    # Three standard errors of 100 coin tosses.
    assert 0.35 <= job.score_mean <= 0.65


def test_the_searchs_own_score_on_noise_is_not_the_headline(run):
    result = run("dataset=noise", "selector=sfs", "k=5", "max_k=1")
    assert result.folds["search_score"].mean() > 0.75
    assert result.summary["score_mean"][0] == pytest.approx(result.folds["test_score"].mean())


@pytest.mark.parametrize(
    "settings", ["selector=relieff", "selector=sbs", "prefilter=relieff selector=l2"]
)
def test_held_out_rows_cannot_change_the_selection(run, settings):
    frame = load_wine(as_frame=True).frame
    frame.iloc[::7, 2] = np.nan
    test = train_test_split(frame.index, test_size=0.3, random_state=0, stratify=frame["target"])[1]
    other = frame.copy()
    other.iloc[test, :-1] = np.random.default_rng(0).normal(0, 500, (len(test), 13))
    overrides = [*settings.split(), "evaluation=holdout", "prefilter_k=8"]
    runs = [run(*overrides, data=data, target="target") for data in (frame, other)]
    first, second = (r.path.query("fold == '0'") for r in runs)
    learned = ["size", "features", "chosen", "search_score", "train_score"]
    pd.testing.assert_frame_equal(first[learned], second[learned])
    assert not first["test_score"].equals(second["test_score"])


def test_scores_equal_a_scikit_learn_pipeline(run):
    frame = load_wine(as_frame=True).frame
    frame.iloc[::9, 6] = np.nan
    folds = run("k=4", data=frame, target="target").folds.query("fold != 'all'")
    model = [SimpleImputer(strategy="median"), StandardScaler(), KNeighborsClassifier()]
    X, y, cv = frame.iloc[:, :-1], frame["target"], StratifiedKFold(5, shuffle=True, random_state=0)
    for column, steps in (("test_score", [ReliefF(4), *model]), ("baseline_all", model)):
        expected = cross_val_score(make_pipeline(*steps), X, y, cv=cv)
        assert folds[column].tolist() == pytest.approx(expected)


def test_one_se_keeps_no_more_than_best(run):
    result = run("dataset=breast_cancer", "k=best,one_se", "selector=univariate")
    sizes = result.folds.pivot(index="fold", columns="k", values="n_selected")
    assert (sizes["one_se"] <= sizes["best"]).all()
    assert (sizes["one_se"] < sizes["best"]).any()
    for _, path in result.path.query("k == 'best'").groupby("fold"):
        assert path.loc[path["search_score"].round(12).idxmax(), "chosen"]


def test_selecting_nothing_is_scored_as_guessing(run):
    result = run("dataset=noise", "selector=univariate", "selector.fdr=0.0001", "k=5")
    [job] = result.summary.itertuples()
    assert (job.n_selected, job.features) == (0, [])
    assert 0.45 < job.score_mean < 0.6


def test_evaluation_none_has_no_held_out_score(run):
    result = run("evaluation=none", "selector=sfs", "k=3")
    assert result.folds["fold"].tolist() == ["all"]
    assert result.summary[["score_mean", "baseline_all", "stability"]].isna().all(axis=None)


@pytest.mark.parametrize("task", ["wine", "diabetes"])
def test_every_estimator_takes_its_form_from_the_task(run, task):
    quick = ["k=2", "max_k=1", "evaluation=holdout", "evaluation.random_subsets=0"]
    summary = run(f"dataset={task}", "estimator=glob(*)", "selector=univariate", *quick).summary
    assert summary["status"].tolist() == ["ok"] * 9
    assert (summary["score_mean"].drop(summary.query("estimator == 'tree'").index) > -0.1).all()


def test_a_chain_carries_names_and_ranks(run):
    frame = load_diabetes(as_frame=True).frame
    chain = ["prefilter=relieff", "prefilter_k=5", "selector=sbs", "k=2", "evaluation=none"]
    result = run(*chain, data=frame, target="target")
    features = result.features.set_index("feature")
    relief = ReliefF().fit(frame.iloc[:, :-1], frame["target"])
    stopped = relief.ranking_ > 5
    assert features["prefilter_score"].tolist() == pytest.approx(relief.feature_importances_)
    assert features["rank"][stopped].tolist() == relief.ranking_[stopped].tolist()
    assert set(result.candidates["features"].explode()) == set(features.index[~stopped])
    assert set(features.query("selected").index) == set(result.selected())
    assert result.summary["selector"][0] == "relieff+sbs"


def test_known_relevant_features_give_precision_and_recall(run):
    result = run("dataset=xor", "k=4", "evaluation=holdout")
    relevant = result.frequency.query("relevant")
    found = relevant["selected_share"].sum()
    assert found == len(relevant)
    assert result.summary[["precision", "recall"]].iloc[0].tolist() == [found / 4, 1]


def test_a_sample_of_training_rows_changes_only_the_training_score(run):
    frame = load_wine(as_frame=True).frame
    frame.loc[:2, "target"] = 3  # A sample could miss it, and the metric needs every class.
    settings = ["k=3", "scoring=roc_auc_ovr", "evaluation=holdout"]
    every, enough, few = (
        run(*settings, f"train_score_rows={rows}", data=frame, target="target").path.iloc[:, 1:]
        for rows in ("null", 178, 20)
    )
    pd.testing.assert_frame_equal(enough, every)
    pd.testing.assert_frame_equal(
        few.drop(columns="train_score"), every.drop(columns="train_score")
    )
    assert 0 < abs(few.train_score - every.train_score).mean(skipna=False) < 0.05
