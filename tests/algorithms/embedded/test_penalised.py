import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, RidgeClassifierCV, RidgeCV
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

from featsweep_algorithms.embedded import L1Selector, L2Selector


def linear_problem(n_rows, n_features, n_relevant, seed=0, noise=1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)) * rng.uniform(0.1, 50, n_features) + 3
    return X, scale(X)[:, :n_relevant].sum(axis=1) + noise * rng.normal(size=n_rows)


@pytest.mark.parametrize("data", [load_diabetes(return_X_y=True), linear_problem(70, 300, 4)])
def test_lasso_is_scikit_learns(data):
    X, y = data
    ours = L1Selector(cv=KFold(5)).fit(X, y)
    peer = LassoCV(alphas=ours.penalties_, cv=KFold(5), tol=1e-7, max_iter=10**5).fit(scale(X), y)
    assert ours.penalty_ == peer.alpha_
    np.testing.assert_allclose(ours.cv_losses_, peer.mse_path_.mean(axis=1), 2e-2)
    np.testing.assert_allclose(ours.coef_[0], peer.coef_, atol=2e-3 * abs(peer.coef_).max())
    assert ours.n_zero_ == (peer.coef_ == 0).sum()
    assert not ours.coef_path_[0].any()
    assert ours.coef_path_[1].any()


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_logistic_is_scikit_learns(load):
    X, y = load(return_X_y=True)
    ours = L1Selector(penalties=[0.03]).fit(X, y)
    peer = LogisticRegression(C=1 / (0.03 * len(y)), l1_ratio=1, solver="saga", tol=1e-6)
    peer.set_params(max_iter=10**5, random_state=0)
    expected = [
        peer.fit(scale(X), y == label).coef_[0] for label in np.unique(y)[-len(ours.coef_) :]
    ]
    np.testing.assert_allclose(ours.coef_, expected, atol=5e-3)
    np.testing.assert_array_equal(ours.coef_ == 0, np.equal(expected, 0))


@given(seed=st.integers(0, 2**31), n_features=st.sampled_from([8, 250]))
def test_the_whole_logistic_path_is_optimal(seed, n_features):
    X, y = linear_problem(50, n_features, 3, seed)
    y, ours = y > 0.5, L1Selector(penalties=8, cv=2, n_jobs=1)
    ours.fit(X, y)
    for penalty, [weights] in zip(ours.penalties_, ours.coef_path_, strict=True):
        linear = scale(X) @ weights
        intercept = brentq(lambda b, z: np.mean(y - expit(z + b)), -99, 99, args=(linear,))
        pull = (y - expit(linear + intercept)) @ scale(X) / len(y) / penalty
        assert abs(pull).max() < 1.03
        np.testing.assert_allclose(pull[weights != 0], np.sign(weights[weights != 0]), atol=0.03)


def test_folds_may_be_listed():
    X, y = linear_problem(40, 5, 2)
    listed = [(train.tolist(), test.tolist()) for train, test in KFold(3).split(X)]
    one, other = (L1Selector(cv=cv).fit(X, y).cv_losses_ for cv in (listed, KFold(3)))
    np.testing.assert_array_equal(one, other)


def test_l1_says_whether_it_is_sparse():
    few = L1Selector(3, rule="one_se").fit(*linear_problem(200, 30, 3))
    assert few.get_support(indices=True).tolist() == [0, 1, 2]
    assert few.n_zero_ > 20
    assert f"{few.n_zero_} of the 30 weights are exactly zero" in few.notes()[0]
    assert few.penalty_ > L1Selector().fit(*linear_problem(200, 30, 3)).penalty_
    every = L1Selector().fit(*linear_problem(200, 12, 12))
    assert "none of the 12 weights is zero" in every.notes()[0]


def test_features_without_weight_rank_by_entry_into_the_path():
    X, y = linear_problem(300, 6, 0, noise=0.1)
    y = y + scale(X) @ [0, 0.2, 0, 1, 3, 0.5]
    ours = L1Selector(penalties=[2.0]).fit(X, y)
    assert ours.n_zero_ == 5
    assert np.argsort(ours.ranking_)[:3].tolist() == [4, 3, 5]


def test_a_wide_path_stops_once_the_loss_rises_unless_the_penalties_are_listed():
    X, y = linear_problem(200, 600, 2)
    short = L1Selector().fit(X, y)
    assert "The path ends after" in short.notes()[-1]
    whole = L1Selector(penalties=short.penalties_[0] * np.geomspace(1, 0.01, 20)).fit(X, y)
    assert len(short.penalties_) < len(whole.penalties_) == 20
    np.testing.assert_allclose(short.coef_, whole.coef_, atol=1e-9)
    assert whole.details()["coefficients"].feature.nunique() == 500


@pytest.mark.parametrize("shape", [(80, 10), (40, 120)])
@pytest.mark.parametrize("n_classes", [None, 2, 3])
def test_ridge_is_scikit_learns(shape, n_classes):
    X, y = linear_problem(*shape, 5)
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    ours = L2Selector().fit(X, y)
    peer = (RidgeClassifierCV if n_classes else RidgeCV)(ours.penalties_).fit(scale(X), y)
    assert ours.penalty_ == peer.alpha_
    assert ours.cv_losses_.min() == pytest.approx(-peer.best_score_)
    np.testing.assert_allclose(ours.coef_, np.atleast_2d(peer.coef_), atol=1e-9)
    if not n_classes:
        path = [Ridge(penalty).fit(scale(X), y).coef_ for penalty in ours.penalties_]
        np.testing.assert_allclose(ours.coef_path_[:, 0], path, atol=1e-9)


@pytest.mark.parametrize("kind", [L1Selector, L2Selector])
def test_the_table_names_every_weight(kind):
    rng = np.random.default_rng(0)
    colour, size = rng.choice(["red", "green", "blue"], 90), rng.normal(size=90)
    X = pd.DataFrame({"size": size, "colour": colour, "flat": 1.5})
    y = np.where(colour == "red", "a", np.where(size > 0, "b", "c"))
    X.iloc[::9, :2] = None
    ours = kind(2).fit(X, y)
    assert ours.feature_importances_[2] == 0
    table = ours.details()["coefficients"]
    assert len(table) == 20 * 3 * 5
    chosen = table[table.chosen].set_index(["class", "feature", "level"])
    assert set(chosen.penalty) == {ours.penalty_}
    assert chosen.coefficient["a"].idxmax() == ("colour", "red")
    lengths = np.sqrt((chosen.coefficient**2).groupby("feature").sum())
    np.testing.assert_allclose(lengths[X.columns], ours.feature_importances_)
    assert ours.details()["penalties"].query("chosen").n_zero.item() == ours.n_zero_


@pytest.mark.parametrize("kind", [L1Selector, L2Selector])
def test_the_unit_of_the_target_does_not_matter(kind):
    X, y = linear_problem(60, 9, 4)
    plain, tiny = kind().fit(X, y), kind().fit(X, y * 1e-14)
    np.testing.assert_allclose(tiny.coef_ * 1e14, plain.coef_, atol=1e-6)
    np.testing.assert_array_equal(tiny.ranking_, plain.ranking_)
