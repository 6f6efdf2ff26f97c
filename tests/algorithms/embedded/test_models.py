import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import feature_selection
from sklearn.datasets import load_diabetes, load_digits, load_wine, make_classification
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from featsweep_algorithms.embedded import RFE, TreeImportance


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_forest_grown_in_batches_is_scikit_learns(storage):
    X, y = load_digits(return_X_y=True)
    X, y = storage(X[:400]), y[:400]
    ours = TreeImportance(n_estimators=25, random_state=4).fit(X, y)
    peer = RandomForestClassifier(25, random_state=4).fit(X, y)
    np.testing.assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-14)


def test_impurity_of_another_model():
    X, y = load_wine(return_X_y=True)
    ours = TreeImportance(estimator=DecisionTreeClassifier(), random_state=1).fit(X, y)
    peer = DecisionTreeClassifier(random_state=1).fit(X, y)
    np.testing.assert_allclose(ours.feature_importances_, peer.feature_importances_)


@pytest.mark.parametrize(
    ("model", "load", "scoring"),
    [
        (RandomForestClassifier(4, random_state=0), load_wine, "neg_brier_score"),
        (ExtraTreesRegressor(4, random_state=0), load_diabetes, "r2"),
        (LinearRegression(), load_diabetes, "r2"),
    ],
)
def test_permutation_agrees_with_scikit_learn_within_sampling_error(model, load, scoring):
    X, y = load(return_X_y=True)
    X, cv = scale(X[:, :5]), ShuffleSplit(1, test_size=0.4, random_state=0)
    [(train, test)] = cv.split(X)
    ours = TreeImportance(importance="permutation", estimator=model, cv=cv, n_repeats=400)
    ours.set_params(random_state=0).fit(X, y)
    model.fit(X[train], y[train])
    peer = permutation_importance(
        model, X[test], y[test], scoring=scoring, n_repeats=30, random_state=0
    )
    unit = y[test].var() / y.var() if scoring == "r2" else 1
    errors = ours.feature_importances_ / unit - peer.importances_mean
    assert (abs(errors) < 4 * peer.importances_std / np.sqrt(30)).all()


def test_asking_only_the_trees_that_use_a_feature_changes_nothing():
    X, y = make_classification(120, 30, random_state=0)
    forest = RandomForestClassifier(6, max_depth=3)
    quick, plain = (
        TreeImportance(importance="permutation", estimator=model, random_state=0).fit(scale(X), y)
        for model in (forest, make_pipeline(forest))
    )
    np.testing.assert_allclose(quick.feature_importances_, plain.feature_importances_, atol=1e-14)


@pytest.mark.parametrize("estimator", [None, SVC()])
def test_permutation_gives_no_credit_for_memorising(estimator):
    rng = np.random.default_rng(0)
    colour = rng.choice(["red", "green", "blue"], 300)
    X = pd.DataFrame({"noise": rng.normal(size=300), "colour": colour})
    y = (colour == "green") ^ (rng.random(300) < 0.2)
    ours = TreeImportance(importance="permutation", n_estimators=20, estimator=estimator)
    noise, colour = ours.set_params(random_state=0).fit(X, y).feature_importances_
    assert abs(noise) < 0.06 < 0.15 < colour


@pytest.mark.parametrize("step", [1, 3, 0.3, "auto"])
@pytest.mark.parametrize(
    ("load", "model"), [(load_wine, LogisticRegression(max_iter=1000)), (load_diabetes, Ridge())]
)
def test_rfe_is_scikit_learns(load, model, step):
    X, y = load(return_X_y=True)
    ours = RFE(2, step=step).fit(X, y)
    peer = feature_selection.RFE(model, n_features_to_select=2, step=1 if step == "auto" else step)
    peer.fit(scale(X), y)
    np.testing.assert_array_equal(ours.support_, peer.support_)
    assert (np.diff(peer.ranking_[np.argsort(ours.ranking_)]) >= 0).all()


def test_rfe_sized_for_a_run_has_the_survivors_of_every_size_on_top():
    X, y = make_classification(80, 45, random_state=0)
    nested = RFE().sized(None, 50).fit(X, y)
    for count in 3, 12, 30:
        np.testing.assert_array_equal(
            nested.ranking_ <= count, RFE().sized(count, 50).fit(X, y).support_
        )


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("shape", [(300, 20), (40, 200)])
def test_the_default_model_of_rfe_has_scikit_learns_weights(n_classes, shape):
    X, y = make_classification(*shape, n_informative=8, n_classes=n_classes, random_state=0)
    expected = np.linalg.norm(LogisticRegression().fit(scale(X), y).coef_, axis=0)
    np.testing.assert_allclose(RFE(1.0).fit(X, y).feature_importances_, expected, atol=1e-6)
    expected = abs(Ridge().fit(scale(X), y + 0.5).coef_)
    np.testing.assert_allclose(RFE(1.0).fit(X, y + 0.5).feature_importances_, expected, atol=1e-9)
