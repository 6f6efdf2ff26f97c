"""The subset scorer: what it covers, how it cuts work, and its metrics."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from featsweep_algorithms.core.executor import Executor, WorkerLost
from featsweep_algorithms.core.intake import as_table
from featsweep_algorithms.scoring import Subsets, SubsetScorer, fast
from featsweep_algorithms.scoring.metrics import METRICS
from featsweep_algorithms.scoring.nearest import share_seen
from featsweep_algorithms.scoring.scorer import fit_and_score

pytestmark = pytest.mark.filterwarnings("ignore")
X, y = load_breast_cancer(return_X_y=True)
X = scale(X)


def scorer(estimator, X=X, y=y, folds=None, **fields):
    folds = folds or tuple(KFold(2, shuffle=True, random_state=0).split(y))
    return SubsetScorer(table=as_table(X), y=y, estimator=estimator, folds=folds, **fields)


def both_ways(subsets, *arguments, **fields):
    """The fast scores, once they are seen to be the general ones."""
    ours, theirs = (
        scorer(*arguments, fast=way, **fields).score(subsets, Executor()) for way in (True, False)
    )
    assert ours.folds == pytest.approx(theirs.folds, rel=1e-9, abs=1e-9, nan_ok=True)
    assert ours.errors == theirs.errors
    return ours


def step_from(base, toggles):
    return Subsets(np.array(base), np.array(toggles), np.arange(len(toggles) + 1))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", METRICS)
def test_metrics_are_scikit_learns(name, weighted):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(60, 3)), rng.integers(3, size=60) / 2 if weighted else None
    if METRICS[name].response == "values":
        targets, estimators = (
            [X[:, 0] ** 2],
            [KNeighborsRegressor(), DecisionTreeRegressor(random_state=0)],
        )
    else:
        # Two classes whose positive one comes first; three; and one that only a test fold has.
        targets = [1 + (X[:, 0] > 0), rng.integers(3, size=60), np.r_[7, rng.integers(2, size=59)]]
        estimators = [KNeighborsClassifier(), DecisionTreeClassifier(random_state=0)]
    for estimator in estimators:
        for target in targets:
            both_ways([(0, 2)], estimator, X, target, scoring=name, sample_weight=weights)


class Contrary(KNeighborsClassifier):
    def predict(self, X):
        return 1 - super().predict(X)


class Harsh(GaussianNB):
    def score(self, X, y):
        return super().score(X, y) - 1


@pytest.mark.parametrize(
    "estimator",
    [
        Contrary(),
        Harsh(),
        KNeighborsClassifier(p=3),
        KNeighborsClassifier(metric="cosine"),
        KNeighborsClassifier(weights=np.sqrt),
        GaussianNB(priors=[0.9, 0.1]),
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5),
        LogisticRegression(),
        LinearRegression(positive=True),
        Ridge(solver="lsqr"),
        make_pipeline(PCA(1), GaussianNB()),
        make_pipeline(SimpleImputer(add_indicator=True), GaussianNB()),
    ],
    ids=repr,
)
def test_what_no_fast_model_covers_goes_to_the_estimator(estimator):
    assert both_ways([(0, 1, 5)], estimator).fitted.all()


@pytest.mark.parametrize(
    "scoring", ["accuracy", "balanced_accuracy", "f1", "roc_auc", "neg_log_loss"]
)
@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(),
        KNeighborsClassifier(weights="distance", p=1),
        GaussianNB(),
        make_pipeline(StandardScaler(), LinearDiscriminantAnalysis()),
        LogisticRegression(tol=1e-8, max_iter=1000),
    ],
    ids=repr,
)
def test_ordinary_data_seldom_needs_the_estimator(estimator, scoring):
    scores = scorer(estimator, scoring=scoring).score(step_from(range(12), range(30)), Executor())
    assert scores.fitted.mean() < 0.2


@pytest.mark.parametrize(("k", "p", "decimals"), [(1, 2, 9), (5, 1, 9), (5, 2, 0), (150, 2, 9)])
@pytest.mark.parametrize(
    "toggles", [range(10), range(10, 20), range(8, 12)], ids=["removing", "adding", "both"]
)
def test_neighbours_over_many_chunks_of_sorted_rows(toggles, k, p, decimals):
    X, y = make_classification(1200, 20, flip_y=0.3, random_state=0)
    order = np.argsort(X[:, 0])
    X, y = X[order].round(decimals), y[order] + X[order, 5]
    fold = np.flatnonzero(np.arange(1200) % 20), np.arange(0, 1200, 20)
    scores = both_ways(step_from(range(10), toggles), KNeighborsRegressor(k, p=p), X, y, (fold,))
    assert not scores.fitted.any()


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(("k", "p", "leaf_size"), [(5, 2, 30), (4, 1, 3), (12, 2, 7)])
def test_tied_neighbours_are_the_ones_that_scikit_learn_keeps(k, p, leaf_size, scaled):
    rng = np.random.default_rng(k)
    X = rng.integers(3, size=(1300, 20))
    # Every row has a target of its own, so one other neighbour would show.
    estimator, y = KNeighborsRegressor(k, p=p, leaf_size=leaf_size), rng.normal(size=1300)
    subsets = [tuple(range(size)) for size in (1, 3, 7, 15, 16, 20)]
    assert not both_ways(subsets, estimator, scale(X) if scaled else X, y).fitted.any()


@pytest.mark.parametrize("estimator", [KNeighborsRegressor(), Ridge(10)], ids=repr)
def test_a_wide_table_is_taken_in_parts(estimator, monkeypatch):
    X, y = make_regression(20, 300, random_state=0)
    monkeypatch.setattr(fast, "DENSE_CELLS", 20 * 40)
    subsets = [(f, f + 1) for f in range(0, 298, 7)] + [tuple(range(35)), tuple(range(300))]
    fitted = both_ways(subsets, estimator, X, y).fitted
    assert np.flatnonzero(fitted.any(axis=1)).tolist() == [len(subsets) - 1]


class Fragile(Executor):
    """Loses its worker to every fast block, and to any fit of feature 1 alone."""

    def submit(self, function, shared, pack):
        future = super().submit(function, shared, pack)
        if function is fast.score_blocks or any(item[0] == b"\1\0\0\0" for item in pack):
            future = type(future)()
            future.set_exception(WorkerLost("killed"))
        return future


def test_a_subset_that_kills_its_worker_fails_alone():
    scores = scorer(GaussianNB()).score([(0,), (1,), (2,)], Fragile())
    assert scores.errors == [None, "WorkerLost: killed", None]
    assert np.isnan(scores.folds).all(axis=1).tolist() == [False, True, False]


def test_subsets_agree_with_sets():
    subsets = Subsets(np.array([1, 4, 6]), np.array([4, 1, 0, 9, 6]), np.array([0, 2, 2, 4, 5]))
    expected, values = [[6], [1, 4, 6], [0, 1, 4, 6, 9], [1, 4]], np.arange(10.0) % 7
    positions, bounds = subsets.listed
    assert [part.tolist() for part in np.split(positions, bounds[1:-1])] == expected
    assert [subsets[place].tolist() for place in range(4)] == expected
    assert subsets.totals(values).tolist() == [values[subset].sum() for subset in expected]
    assert subsets.peaks(values).tolist() == [values[subset].max() for subset in expected]


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("decimals", [0, 9])
def test_nested_subsets_score_as_they_do_alone(weights, decimals):
    order = np.random.default_rng(0).permutation(30)
    # A chain, a repeat, a break, and a larger subset that does not extend the one before.
    tops = [order[:size] for size in (1, 2, 3, 3, 7, 20, 4)] + [order[1:9], order[1:10]]
    subsets = Subsets.of([sorted(top) for top in tops])
    assert subsets.chained[0].tolist() == [0, 1, 1, 1, 1, 1, 0, 0, 1]
    model, data = KNeighborsClassifier(weights=weights), X.round(decimals)
    quick, plain = (scorer(model, data, fast=on).score(subsets, Executor()) for on in (True, False))
    assert not quick.fitted.any()
    np.testing.assert_array_equal(quick.folds, plain.folds)


def test_folds_with_the_same_training_rows_share_a_fit():
    fitted = []

    class Watched(DecisionTreeClassifier):
        def fit(self, X, y):
            fitted.append(len(y))
            return super().fit(X, y)

    first, second = np.arange(300), np.arange(300, 569)
    judge = scorer(
        Watched(random_state=0), folds=((first, second), (first, first), (second, first))
    )
    features = np.array([0, 1], "<i4").tobytes()
    together = fit_and_score(judge, [(features, fold) for fold in range(3)])
    assert fitted == [300, 269]
    assert together == [fit_and_score(judge, [(features, fold)])[0] for fold in range(3)]


@pytest.mark.parametrize("seed", range(8))
def test_few_columns_of_many_rows_are_searched_in_order(seed):
    rng = np.random.default_rng(seed)
    data, labels = make_classification(9000, 6, random_state=seed)
    data = (data * rng.choice([0.1, 1, 30], 6)).round(rng.choice([0, 2, 9]))
    data[:5] *= 50  # Some rows lie beyond both ends of the training rows.
    folds = ((np.arange(300, 9000), np.arange(300)),)
    settings = {"p": 1 + seed % 2, "weights": ["uniform", "distance"][seed // 2 % 2]}
    model = KNeighborsClassifier(int(rng.choice([1, 5, 40])), **settings)
    subsets = Subsets.of([[0], [5], [1, 2], [0, 1, 2, 3, 4, 5], [0, 3, 4], [4, 5]])
    assert (share_seen(8700, subsets.sizes) < 1).tolist() == [1, 1, 1, 0, 1, 1]
    quick, plain = (
        scorer(model, data, labels, folds, fast=on).score(subsets, Executor())
        for on in (True, False)
    )
    assert not quick.fitted.all()
    np.testing.assert_array_equal(quick.folds, plain.folds)


@pytest.mark.parametrize("n_test", [256, 700, 1024])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_ties_under_brute_force_with_many_test_rows(n_test, weights):
    rng = np.random.default_rng(n_test)
    data = rng.integers(3, size=(1500, 18)) / 3 + 0.1
    folds, labels = ((np.arange(n_test, 1500), np.arange(n_test)),), rng.integers(2, size=1500)
    subsets = Subsets(np.arange(18), np.arange(4), np.arange(5))
    model = KNeighborsClassifier(weights=weights)
    quick, plain = (
        scorer(model, data, labels, folds, fast=on).score(subsets, Executor())
        for on in (True, False)
    )
    assert not quick.fitted.any()
    np.testing.assert_array_equal(quick.folds, plain.folds)
