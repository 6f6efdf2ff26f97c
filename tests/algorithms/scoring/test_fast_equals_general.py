"""The property that matters most: a fast scorer never changes an answer.

`FEATSWEEP_ROUNDS=100 pytest ...` draws a hundred times as many cases.
"""

import os

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler, scale

from featsweep_algorithms import LVW, ExhaustiveSelector, SequentialSelector
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.intake import as_table
from featsweep_algorithms.scoring import Subsets, SubsetScorer
from featsweep_algorithms.scoring.metrics import METRICS

pytestmark = pytest.mark.filterwarnings("ignore")
ROUNDS = int(os.environ.get("FEATSWEEP_ROUNDS", 1))
KINDS = [
    "plain",
    "genotypes",
    "scaled genotypes",
    "rounded",
    "repeated rows",
    "repeated column",
    "constant",
    "collinear",
    "nearly collinear",
    "far scales",
    "far means",
    "gaps",
    "text",
]


class Dice:
    def __init__(self, *seed):
        self.rng = np.random.default_rng(seed)

    def __call__(self, *choices):
        return choices[self.rng.integers(len(choices))]


def neighbours(pick):
    return pick(KNeighborsClassifier, KNeighborsClassifier, KNeighborsRegressor)(
        pick(1, 2, 5, 5, 9),
        weights=pick("uniform", "uniform", "distance"),
        p=pick(1, 2, 2),
        algorithm=pick("auto", "auto", "auto", "brute", "ball_tree", "kd_tree"),
        leaf_size=pick(30, 30, 3),
    )


def least_squares(pick):
    ridge = pick(Ridge, RidgeClassifier)(pick(1, 1e-6, 100, 0), solver=pick("auto", "svd"))
    return pick(LinearRegression(), ridge, ridge).set_params(fit_intercept=pick(True, True, False))


def logistic(pick):
    return LogisticRegression(
        C=pick(1, 1, 0.01, 100),
        tol=pick(1e-8, 1e-8, 1e-10),
        max_iter=pick(100, 500),
        solver=pick("lbfgs", "lbfgs", "lbfgs", "newton-cg", "newton-cholesky"),
        class_weight=pick(None, None, "balanced"),
        fit_intercept=pick(True, True, False),
    )


FAMILIES = {
    "neighbours": neighbours,
    "least squares": least_squares,
    "bayes": lambda pick: GaussianNB(var_smoothing=pick(1e-9, 1e-9, 1e-2, 0)),
    "discriminant": lambda pick: LinearDiscriminantAnalysis(),
    "logistic": logistic,
}


def spoilt(X, kind, pick):
    rng, (n_rows, width) = pick.rng, X.shape
    match kind:
        case "genotypes":
            return np.clip(np.rint(X), -1, 1) + 1
        case "scaled genotypes":
            return scale(np.clip(np.rint(X), -1, 1))
        case "rounded":
            return X.round(1)
        case "repeated rows":
            return X[rng.integers(n_rows // 3, size=n_rows)]
        case "repeated column":
            X[:, 2] = X[:, 0]
        case "constant":
            X[:, 1] = pick(0, 1, 0.1, 1e6 + 0.1)
        case "collinear" | "nearly collinear":
            noise = (kind != "collinear") * 10.0 ** -rng.integers(1, 9) * rng.normal(size=n_rows)
            X[:, 2] = X[:, 0] - 2 * X[:, 1] + noise
        case "far scales":
            X *= 10.0 ** np.r_[-3, 3, rng.integers(-3, 4, size=width - 2)]
        case "far means":
            X += 10.0 ** rng.integers(8, size=width)
        case "gaps":
            X[:, :2][rng.random((n_rows, 2)) < 0.2] = np.nan
        case "text":
            X = pd.DataFrame(X)
            X[0] = np.array(list("abcd"))[np.digitize(X[0], [-1, 0, 2])]
    return X


def draw_case(family, kind, pick, n_rows, width):
    """An estimator, data of the given kind, a target and a metric."""
    rng, estimator = pick.rng, FAMILIES[family](pick)
    X = rng.normal(size=(n_rows, width))
    signal = X[:, :3] @ rng.normal(size=3) * pick(1, 1, 5) + rng.normal(size=n_rows) * pick(
        1, 1, 0.01
    )
    if is_classifier(estimator):
        n_classes = pick(2, 2, 3, 4)
        y = np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))
        common = ["accuracy", "balanced_accuracy", "f1_macro"]
        common += ["neg_log_loss", "roc_auc_ovr"] * hasattr(estimator, "predict_proba")
        scoring = pick(None, *common, *["roc_auc", "f1"] * (n_classes == 2))
    else:
        y = signal * pick(1, 1, 1e6, 1e-6) + pick(0, 0, 1e4)
        scoring = pick(*(name for name, metric in METRICS.items() if metric.response == "values"))
    if kind == "gaps" or rng.random() < 0.15:
        scaler = pick(StandardScaler(), MinMaxScaler(), RobustScaler(), MaxAbsScaler())
        estimator = make_pipeline(SimpleImputer(strategy=pick("mean", "median")), scaler, estimator)
    return estimator, spoilt(X, kind, pick), y, scoring


def close(ours, theirs, family):
    tolerance = 1e-6 if family == "logistic" else 1e-9
    return ours == pytest.approx(theirs, rel=tolerance, abs=tolerance, nan_ok=True)


@pytest.mark.parametrize("family", FAMILIES)
def test_fold_scores_are_the_estimators_own(family):
    vouched = []
    for seed in range(3 * ROUNDS * len(KINDS)):
        pick, kind = Dice(0, seed), KINDS[seed % len(KINDS)]
        rng, n_rows, width = pick.rng, pick(14, 40, 90, 400), pick(4, 8, 20)
        estimator, X, y, scoring = draw_case(family, kind, pick, n_rows, width)
        rows, cut = rng.permutation(n_rows), n_rows // 4
        fold = pick(
            *[(rows[cut:], rows[:cut])] * 2, (rows, rows), (rng.choice(rows, n_rows), rows[:cut])
        )
        weights = pick(None, None, None, rng.random(n_rows), rng.integers(3, size=n_rows) * 1.0)
        order, size = rng.permutation(width), rng.integers(3, width + 1)
        subsets = pick(
            Subsets(np.sort(order[:size]), rng.permutation(width)[:4], np.arange(5)),
            Subsets(np.sort(order[:size]), order[:size][:5], np.arange(min(size, 5) + 1)),
            Subsets(np.sort(order[:size]), order[:2], np.array([0, 0, 2])),
            Subsets(np.sort(order[:1]), order[1:size], np.array([0, 1, size - 1])),
            Subsets.of([np.sort(order[:stop]) for stop in (1, 2, size, width)]),
        )
        fast, general = (
            SubsetScorer(as_table(X), y, estimator, (fold,), scoring, fast, weights).score(
                subsets, Executor()
            )
            for fast in (True, False)
        )
        assert close(fast.folds, general.folds, family), (seed, kind, estimator, scoring)
        assert fast.errors == general.errors
        vouched.append(1 - fast.fitted.mean())
    assert np.mean(vouched) > 0.5


@pytest.mark.parametrize("family", FAMILIES)
def test_searches_choose_the_same_subsets(family):
    for seed in range(ROUNDS * len(KINDS)):
        pick, kind = Dice(1, seed), KINDS[seed % len(KINDS)]
        estimator, X, y, scoring = draw_case(family, kind, pick, pick(40, 90), 4)
        selector = pick(
            SequentialSelector(floating=True),
            SequentialSelector(direction="backward"),
            ExhaustiveSelector(),
            LVW(patience=8, random_state=seed),
        ).set_params(estimator=estimator, scoring=scoring, cv=2, n_jobs=1)
        fast, general = (
            (selector.set_params(fast=fast).fit(X, y).support_.tolist(), selector.path_)
            for fast in (True, False)
        )
        assert fast[0] == general[0], (seed, kind, selector)
        assert fast[1]["features"].equals(general[1]["features"]), (seed, kind, selector)
        assert close(fast[1]["score"].tolist(), general[1]["score"].tolist(), family)
