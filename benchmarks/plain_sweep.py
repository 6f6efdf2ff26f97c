"""The sweep of runner.py as a user would write it with mlxtend, fast-select and joblib.

It does the same nested work: five outer folds and all rows, the size chosen on five inner folds,
training and test scores at every size, and both baselines. It writes no tables or report.
"""

import itertools

import numpy as np
from fast_select import MultiSURF, ReliefF
from joblib import Parallel, delayed
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.feature_selection import f_classif
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def information_gain(X, y):
    stump = DecisionTreeClassifier(criterion="entropy", max_depth=1)
    return np.array(
        [stump.fit(x[:, None], y).tree_.compute_feature_importances(False)[0] for x in X.T]
    )


RANKERS = {
    "relieff": lambda X, y: (
        ReliefF(1, n_neighbors=10, backend="cpu", n_jobs=1).fit(X, y).feature_importances_
    ),
    "multisurf": lambda X, y: MultiSURF(1, backend="cpu", n_jobs=1).fit(X, y).feature_importances_,
    "univariate": lambda X, y: f_classif(X, y)[0],
    "information_gain": information_gain,
}


def prefixes(selector, X, y):
    order = np.argsort(-RANKERS[selector](X, y))
    return [np.sort(order[:size]) for size in range(1, len(order) + 1)]


def scores(estimator, X, y, train, judged, subsets):
    X = StandardScaler().fit(X[train]).transform(X)
    models = ((clone(estimator).fit(X[train][:, s], y[train]), s) for s in subsets)
    return np.array([[m.score(X[rows][:, s], y[rows]) for rows in judged] for m, s in models])


def one_fold(X, y, train, test, selector, estimator):
    Xt, yt, width = X[train], y[train], X.shape[1]
    if selector in RANKERS:
        subsets = prefixes(selector, Xt, yt)
        inner = [
            scores(estimator, Xt, yt, a, [b], prefixes(selector, Xt[a], yt[a]))
            for a, b in FOLDS.split(Xt, yt)
        ]
        size = 1 + np.mean(inner, axis=0).argmax()
    else:
        search = SequentialFeatureSelector(estimator, "best", forward=selector == "sfs", cv=FOLDS)
        search.fit(StandardScaler().fit_transform(Xt), yt)
        subsets = [list(search.subsets_[size]["feature_idx"]) for size in range(1, width + 1)]
        size = len(search.k_feature_idx_)
    if test is None:
        return scores(estimator, X, y, train, [train], subsets)
    random = [np.random.default_rng(i).choice(width, size, replace=False) for i in range(5)]
    baselines = scores(estimator, X, y, train, [test], [np.arange(width), *random])
    return scores(estimator, X, y, train, [train, test], subsets), baselines


if __name__ == "__main__":
    data = [load(return_X_y=True) for load in (load_breast_cancer, load_wine, load_iris)]
    grid = itertools.product(data, ["sbs", "sfs", *RANKERS], [KNeighborsClassifier(), GaussianNB()])
    Parallel(n_jobs=-1)(
        delayed(one_fold)(X, y, train, test, selector, estimator)
        for (X, y), selector, estimator in grid
        for train, test in [*FOLDS.split(X, y), (np.arange(len(y)), None)]
    )
