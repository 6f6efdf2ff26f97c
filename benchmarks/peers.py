"""Each selector's job in the breadth benchmark, and the quickest other tool that does it.

A peer is a function of a `Table` and our fitted selector. It starts from the same input as we do,
so where the tool needs codes for text or means in the gaps, making those is part of its time.
"""

from functools import partial
from typing import NamedTuple

import fast_select
import numpy as np
import skrebate
from fast_select.mutual_information import calculate_mi_single_pair
from joblib import Parallel, cpu_count, delayed
from mlxtend.feature_selection import ExhaustiveFeatureSelector, SequentialFeatureSelector
from sklearn import ensemble, linear_model, neighbors
from sklearn import feature_selection as selection
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

import featsweep

#: How many features rankers keep, and how many steps a sequential search takes.
K, STEPS = 5, 3


def filled(table):
    X = table.numbers()
    return np.where(np.isnan(X), np.nanmean(X, axis=0), X) if table.has_gaps else X


def binned(values):
    """Five equally full ranges, as the entropy selectors make of measurements."""
    edges = np.quantile(values, [0.2, 0.4, 0.6, 0.8], axis=0)
    return (values > edges[:, None]).sum(axis=0)


def classes(table):
    return table.y if table.is_classes else binned(table.y)


def relief(name, table, _, turf=False, **settings):
    """fast-select has no regression."""
    if table.is_classes:
        peer = getattr(fast_select, name)(K, backend="cpu", **settings)
    else:
        name += "star" * settings.pop("use_star", False)
        peer = getattr(skrebate, name)(K, n_jobs=-1, **settings)
    if turf:
        peer = fast_select.TuRF(peer, min(10, table.X.shape[1] - 1), pct_remove=0.25)
    peer.fit(filled(table), table.y)


def judge(table):
    model = {
        "knn": neighbors.KNeighborsClassifier(),
        "naive_bayes": GaussianNB(),
        "tree": DecisionTreeClassifier(random_state=0),
        "linear": linear_model.LinearRegression(),
    }[table.judge]
    needs_filling = table.judge == "knn" and table.has_gaps
    return make_pipeline(SimpleImputer(), model) if needs_filling else model


def sequential(table, ours):
    forward = ours.direction == "forward"
    size = STEPS if forward else table.X.shape[1] - STEPS
    peer = SequentialFeatureSelector(
        judge(table), size, forward=forward, floating=ours.floating, n_jobs=cpu_count()
    )
    peer.fit(table.numbers(), table.y)


def exhaustive(table, ours):
    size, scoring = ours.n_features_to_select, "accuracy" if table.is_classes else "r2"
    peer = ExhaustiveFeatureSelector(
        judge(table), size, size, print_progress=False, scoring=scoring, n_jobs=cpu_count()
    )
    peer.fit(table.numbers(), table.y)


def lvw(table, ours):
    """No library has it. This scores the same number of subsets with joblib."""
    X, rng = table.numbers(), np.random.default_rng(0)
    subsets = [rng.choice(X.shape[1], STEPS, replace=False) for _ in range(ours.n_draws_)]
    score = partial(delayed(cross_val_score), judge(table))
    Parallel(n_jobs=-1)(score(X[:, subset], table.y) for subset in subsets)


def information(table, _):
    """fast-select on equally full ranges, which is less work than finding the best cut."""

    def pair_by_pair(X, y):
        return np.array([calculate_mi_single_pair(x, y, backend="cpu") for x in binned(X).T])

    selection.SelectKBest(pair_by_pair, k=K).fit(filled(table), classes(table))


def tree(table, _):
    peer = DecisionTreeClassifier(criterion="entropy", random_state=0)
    peer.fit(table.numbers(), classes(table))


def k_best(for_classes, for_measurements, table, _):
    peer = selection.SelectKBest(for_classes if table.is_classes else for_measurements, k=K)
    peer.fit(filled(table), table.y)


def mrmr(table, _):
    X, y = filled(table), classes(table)
    fast_select.mRMR(K, backend="cpu").fit(binned(X), y)


def lasso(table, ours):
    X, y = filled(table), table.y
    if not table.is_classes:
        peer = linear_model.LassoCV(alphas=ours.penalties_, n_jobs=-1)
        peer.fit(scale(X), y)
        return
    settings = {"l1_ratios": [1], "solver": "liblinear", "scoring": "neg_log_loss", "n_jobs": -1}
    peer = linear_model.LogisticRegressionCV(Cs=1 / (ours.penalties_ * len(y)), **settings)
    labels = np.unique(y)
    # liblinear takes two classes, so several are fitted one against the rest, as ours are.
    for label in labels[len(labels) == 2 :]:
        peer.fit(scale(X), y == label)


def ridge(table, ours):
    kind = linear_model.RidgeClassifierCV if table.is_classes else linear_model.RidgeCV
    X = filled(table)
    kind(ours.penalties_).fit(scale(X), table.y)


def forest(table):
    kind = ensemble.RandomForestClassifier if table.is_classes else ensemble.RandomForestRegressor
    return kind(max_features="sqrt", n_jobs=-1, random_state=0)


def impurity(table, _):
    X = table.numbers()
    return forest(table).fit(X, table.y).feature_importances_


def permutation(table, _):
    X, y = table.numbers(), table.y
    for train, test in KFold(3, shuffle=True, random_state=0).split(X):
        model = forest(table).fit(X[train], y[train])
        permutation_importance(model, X[test], y[test], n_repeats=3, n_jobs=-1)


def elimination(table, ours):
    logistic = linear_model.LogisticRegression(max_iter=1000)
    model, X = logistic if table.is_classes else linear_model.Ridge(), filled(table)
    peer = selection.RFE(model, n_features_to_select=K, step=ours.step)
    peer.fit(scale(X), table.y)


class Case(NamedTuple):
    """`config` is the selector's name on the command line, and `settings` are its parameters."""

    config: str
    kind: type
    peer: object
    settings: dict = {}  # noqa: RUF012

    def size(self, table):
        if self.kind is featsweep.ExhaustiveSelector:
            return 1 if table.is_wide else 2
        if self.settings.get("direction") == "backward":
            return table.X.shape[1] - STEPS
        return STEPS if self.kind in (featsweep.SequentialSelector, featsweep.LVW) else K

    def selector(self, table):
        selector = self.kind(n_features_to_select=self.size(table), **self.settings)
        if "fast" in selector.get_params():
            selector.set_params(estimator=judge(table))
        if "random_state" in selector.get_params():
            selector.set_params(random_state=0)
        return selector


def searching(config, direction, floating):
    settings = {"direction": direction, "floating": floating}
    return Case(config, featsweep.SequentialSelector, sequential, settings)


def testing(test, *scores):
    return Case("univariate", featsweep.Univariate, partial(k_best, *scores), {"test": test})


relieff = partial(relief, "ReliefF", n_neighbors=10)
CASES = {
    "relief": Case("relief", featsweep.Relief, partial(relief, "ReliefF", n_neighbors=1)),
    "relieff": Case("relieff", featsweep.ReliefF, relieff),
    "surf": Case("surf", featsweep.SURF, partial(relief, "SURF")),
    "surfstar": Case("surfstar", featsweep.SURFstar, partial(relief, "SURF", use_star=True)),
    "multisurf": Case("multisurf", featsweep.MultiSURF, partial(relief, "MultiSURF")),
    "multisurfstar": Case(
        "multisurfstar", featsweep.MultiSURFstar, partial(relief, "MultiSURF", use_star=True)
    ),
    # No library has it. SURF* also sums over all pairs of rows, but needs no weights.
    "local_valued_relief": Case(
        "local_valued_relief", featsweep.LocalValuedRelief, partial(relief, "SURF", use_star=True)
    ),
    "turf": Case("turf", featsweep.TuRF, partial(relieff, turf=True)),
    "sfs": searching("sfs", "forward", False),
    "sbs": searching("sbs", "backward", False),
    "sffs": searching("sffs", "forward", True),
    "sbfs": searching("sbfs", "backward", True),
    "exhaustive": Case("exhaustive", featsweep.ExhaustiveSelector, exhaustive),
    "lvw": Case("lvw", featsweep.LVW, lvw, {"max_draws": 30}),
    "information_gain": Case("information_gain", featsweep.InformationGain, information),
    "entropy_tree": Case("entropy_tree", featsweep.EntropyTree, tree),
    "univariate": testing("f", selection.f_classif, selection.f_regression),
    "chi2": testing("chi2", selection.chi2, None),
    "mutual_information": testing(
        "mutual_information",
        partial(selection.mutual_info_classif, n_jobs=-1),
        partial(selection.mutual_info_regression, n_jobs=-1),
    ),
    "mrmr": Case("mrmr", featsweep.MRMR, mrmr),
    "l1": Case("l1", featsweep.L1Selector, lasso),
    "l2": Case("l2", featsweep.L2Selector, ridge),
    "tree_importance": Case("tree_importance", featsweep.TreeImportance, impurity),
    "permutation": Case(
        "tree_importance", featsweep.TreeImportance, permutation, {"importance": "permutation"}
    ),
    "rfe": Case("rfe", featsweep.RFE, elimination, {"step": 0.1}),
}
