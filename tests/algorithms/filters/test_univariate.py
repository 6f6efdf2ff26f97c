import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import feature_selection as reference
from sklearn.datasets import load_diabetes, load_digits, load_wine

from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.filters import Univariate

WINE, DIABETES = load_wine(return_X_y=True), load_diabetes(return_X_y=True)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("test", "function", "data"),
    [
        ("f", reference.f_classif, WINE),
        ("f", reference.f_regression, DIABETES),
        ("chi2", reference.chi2, WINE),
    ],
)
def test_scores_are_scikit_learns_on_the_rows_that_have_a_value(test, function, data, storage):
    X, y = data
    ours = Univariate(test=test).fit(storage(X), y)
    np.testing.assert_allclose((ours.feature_importances_, ours.pvalues_), function(X, y), 1e-8)

    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    gappy[:, :2] = X[:, :2]
    ours.fit(storage(gappy), y)
    for feature, known in enumerate(~np.isnan(gappy.T)):
        expected = np.ravel(function(X[known][:, [feature]], y[known]))
        found = ours.feature_importances_[feature], ours.pvalues_[feature]
        np.testing.assert_allclose(found, expected, 1e-8)


@pytest.mark.parametrize("y", [DIABETES[1], DIABETES[1] > 140], ids=["numbers", "two classes"])
def test_correlation_is_pearsons(y):
    ours = Univariate(test="correlation").fit(DIABETES[0], y)
    r, p = np.transpose([stats.pearsonr(column, y * 1.0) for column in DIABETES[0].T])
    np.testing.assert_allclose(ours.feature_importances_, abs(r))
    np.testing.assert_allclose(ours.pvalues_, p)


def test_text_is_one_feature_tested_as_groups():
    rng = np.random.default_rng(0)
    colour = rng.choice(["red", "green", "blue"], 150)
    amount = (colour == "green") + rng.normal(size=150)
    X = pd.DataFrame({"id": [f"row {n}" for n in range(150)], "colour": colour})
    anova = stats.f_oneway(*(amount[colour == label] for label in set(colour)))
    ours = Univariate(1).fit(X, amount)
    np.testing.assert_allclose((ours.feature_importances_[1], ours.pvalues_[1]), anova)

    pearson = stats.chi2_contingency(pd.crosstab(colour, amount > 0.3))
    for test in "chi2", "f", "correlation":
        ours = Univariate(1, test=test).fit(X, amount > 0.3)
        assert ours.pvalues_[1] == pytest.approx(pearson.pvalue)
        # The id has the larger chi-squared and correlation, but only by having so many labels.
        assert ours.get_feature_names_out().tolist() == ["colour"]


@pytest.mark.filterwarnings("error")
def test_constants_perfect_fits_and_large_offsets():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    x = rng.normal(y).round(2)
    lone = np.where(np.arange(60) == 0, 1, np.nan)
    ours = Univariate().fit(np.c_[np.full(60, 0.1), lone, y * 0.7 + 0.1, x, x + 1.7e9], y)
    assert ours.feature_importances_[:3].tolist() == [0, 0, 1e12]
    assert ours.pvalues_[:2].tolist() == [1, 1]
    assert ours.feature_importances_[4] == pytest.approx(ours.feature_importances_[3], 1e-5)


@pytest.mark.parametrize("y", [[0, 0, 0, 1, 1, 2], [0.1, 0.1, 0.1, 0.5, 0.7, 0.9]])
def test_gaps_that_leave_nothing_to_test(y):
    gap = np.nan
    one_target, two_rows = [1, 2, 4, gap, gap, gap], [gap, gap, 1, 2, gap, gap]
    ours = Univariate().fit(np.c_[one_target, two_rows, [0.1, gap, 0.1, 0.1, gap, 0.1]], y)
    assert ours.feature_importances_.tolist() == [0, 0, 0]
    assert ours.pvalues_.tolist() == [1, 1, 1]


@pytest.mark.filterwarnings("error")
def test_sparse_constants_score_zero():
    X = sparse.csc_array(np.c_[np.zeros(178), np.full(178, 0.1), WINE[0][:, 0]])
    assert Univariate().fit(X, WINE[1]).feature_importances_.round().tolist() == [0, 0, 135]


def test_unsigned_integers_do_not_wrap():
    X, y = load_digits(return_X_y=True)
    small, large = (Univariate().fit(X.astype(kind), y) for kind in (np.uint8, float))
    np.testing.assert_array_equal(small.feature_importances_, large.feature_importances_)


def test_false_discovery_rate_bounds_the_selection():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = rng.normal(size=(80, 200)) + y[:, None] * np.r_[np.linspace(1.5, 0.3, 12), np.zeros(188)]
    passing = reference.SelectFdr(alpha=0.05).fit(X, y).get_support()
    ours = Univariate(50, fdr=0.05).fit(X, y)
    assert 3 < passing.sum() < 50
    np.testing.assert_array_equal(ours.support_, passing)
    np.testing.assert_array_equal(ours.details()["tests"].q_value <= 0.05, passing)
    assert ours.notes() == [f"{passing.sum()} of 200 features pass a false discovery rate of 0.05."]
    assert Univariate(3, fdr=0.05).fit(X, y).support_.sum() == 3
    assert not Univariate(fdr=0.05).fit(X[:, 12:], y).support_.any()


@pytest.mark.parametrize(
    ("data", "function"),
    [(WINE, reference.mutual_info_classif), (DIABETES, reference.mutual_info_regression)],
)
def test_mutual_information_of_a_column_ignores_the_other_columns(data, function):
    X, y = np.c_[data[0][:, :4], np.arange(len(data[1])) // 50], data[1]
    ours = Univariate(test="mutual_information", random_state=3, n_jobs=1).fit(X, y)
    alone = [function(X[:, [f]], y, discrete_features=f == 4, random_state=3)[0] for f in range(5)]
    np.testing.assert_allclose(ours.feature_importances_, alone, atol=1e-12)
    scores = ours.feature_importances_
    np.testing.assert_array_equal(ours.fit(X[:, [3, 1]], y).feature_importances_, scores[[3, 1]])


def test_mutual_information_of_ids_and_near_empty_columns_is_zero():
    X = pd.DataFrame({"id": list("abcdefgh"), "few": [0.5, 1.5] + [None] * 6, "none": np.nan})
    ours = Univariate(test="mutual_information", n_jobs=1).fit(X, np.arange(8) / 3)
    assert ours.feature_importances_.tolist() == [0, 0, 0]


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
def test_chi2_names_the_negative_column(storage):
    X = np.array([[1, np.nan, 2], [0, 3, -0.5], [2, 1, 1]])
    with pytest.raises(InputError, match="column 'x2' goes below 0"):
        Univariate(test="chi2").fit(storage(X), [0, 1, 1])


def test_chi2_refuses_measurements():
    with pytest.raises(InputError, match="needs classes"):
        Univariate(test="chi2").fit(abs(DIABETES[0]), DIABETES[1])


@pytest.mark.parametrize("seed", range(12))
def test_mutual_information_with_ties_and_gaps_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(150, 3)) * [1, 1e4, 1e-3]).round(rng.choice([1, 4, 9])) + 0.25
    y = X[:, 0] + rng.normal(size=150).round(1)
    function = reference.mutual_info_regression
    if seed % 2:
        y, function = np.digitize(y, [-0.5, 1]), reference.mutual_info_classif
        y[0] = 7  # A class of one row is left out.
    X[rng.random(150) < 0.2, 1] = np.nan
    settings = {"n_neighbors": int(rng.integers(1, 6)), "random_state": seed}
    ours = Univariate(test="mutual_information", discrete="none", **settings).fit(X, y)
    for feature, known in enumerate(~np.isnan(X.T)):
        column = X[known][:, [feature]]
        expected = function(column, y[known], **settings)[0] * known.mean() * (np.ptp(column) > 0)
        assert ours.feature_importances_[feature] == pytest.approx(expected, abs=1e-12)


def test_sparse_cells_that_are_stored_twice_add_up():
    X, y = WINE
    halves = sparse.csr_array(X / 2)
    twice = (np.repeat(halves.data, 2), np.repeat(halves.indices, 2), 2 * halves.indptr)
    scores = Univariate().fit(sparse.csr_array(twice), y).feature_importances_
    np.testing.assert_allclose(scores, reference.f_classif(X, y)[0])
