"""Times the subset searches beside mlxtend, on all cores.

python benchmarks/search.py [models | ties | general | metrics]    the first three by default
python benchmarks/search.py tall | madelon | million               one large search, ours alone
"""

import resource
import sys
from time import perf_counter, process_time

import numpy as np
import psutil
from joblib import cpu_count
from mlxtend.feature_selection import SequentialFeatureSelector
from scipy.io import loadmat
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.tree import DecisionTreeClassifier

from featsweep import ExhaustiveSelector, SequentialSelector
from timing import PUBLIC_DATA, best_time, row, show


def standardised(X, y):
    return scale(X), y


CANCER = standardised(*datasets.load_breast_cancer(return_X_y=True))


def race(case, estimator, data, direction, size, target, scoring=None):
    """Also says if the paths differ, which only tied scores can explain."""
    forward = direction == "forward"
    ours = SequentialSelector(
        estimator, n_features_to_select=size, direction=direction, scoring=scoring
    )
    peer = SequentialFeatureSelector(
        estimator, size, forward=forward, scoring=scoring, n_jobs=cpu_count()
    )
    # Both sides start with their worker processes running and their code loaded.
    SequentialFeatureSelector(estimator, 1, scoring=scoring, n_jobs=cpu_count()).fit(*data)
    ours.fit(*data)
    peer_time = best_time(lambda: peer.fit(*data), budget=3)
    our_time = best_time(lambda: ours.fit(*data), repeats=15, budget=3)
    path = dict(zip(ours.path_["size"], ours.path_["features"], strict=True))
    same = path == {size: best["feature_idx"] for size, best in peer.subsets_.items()}
    show(
        f"{case}, {direction} to {size}{'' if same else ' (paths differ)'}",
        our_time,
        peer_time,
        target,
    )


def models():
    for name, estimator, target in [
        ("5 neighbours", KNeighborsClassifier(), 50),
        ("5 neighbours, L1, by distance", KNeighborsClassifier(p=1, weights="distance"), 50),
        ("GaussianNB", GaussianNB(), 100),
        ("LDA", LinearDiscriminantAnalysis(), 50),
        ("Logistic, tol=1e-8", LogisticRegression(tol=1e-8, max_iter=10_000), 10),
    ]:
        race(f"{name}, breast_cancer", estimator, CANCER, "backward", 10, target)
    data = datasets.make_classification(2000, 40, random_state=0)
    race("5 neighbours, 2,000 x 40", KNeighborsClassifier(), data, "backward", 30, 20)
    data = datasets.make_regression(2000, 40, noise=10, random_state=0)
    race("5 neighbours, regression, 2,000 x 40", KNeighborsRegressor(), data, "backward", 30, 20)
    data = datasets.make_regression(5000, 100, noise=10, random_state=0)
    for estimator in (LinearRegression(), Ridge()):
        race(f"{type(estimator).__name__}, 5,000 x 100", estimator, data, "forward", 10, 150)


def metrics():
    for scoring in ("balanced_accuracy", "f1", "roc_auc", "neg_log_loss"):
        race(
            f"5 neighbours, {scoring}", KNeighborsClassifier(), CANCER, "backward", 10, 50, scoring
        )
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())
    raw = datasets.load_breast_cancer(return_X_y=True)
    race("5 neighbours behind a scaler", pipeline, raw, "backward", 10, 50)


def ties():
    rng = np.random.default_rng(0)
    genotypes = rng.binomial(2, rng.uniform(0.1, 0.5, 20), (1600, 20)).astype(float)
    snps = genotypes, (genotypes[:, :2].sum(axis=1) % 2 == (rng.random(1600) < 0.8)).astype(int)
    digits = datasets.load_digits(return_X_y=True)
    for name, data, direction, size in [
        ("digits", digits, "forward", 8),
        ("digits", digits, "backward", 60),
        ("SNPs, 1,600 x 20", snps, "forward", 10),
        ("SNPs, 1,600 x 20", snps, "backward", 10),
        ("standardised SNPs", standardised(*snps), "forward", 10),
        ("standardised SNPs", standardised(*snps), "backward", 10),
    ]:
        race(f"5 neighbours, {name}", KNeighborsClassifier(), data, direction, size, 2)


def general():
    tree, (X, y) = DecisionTreeClassifier(random_state=0), CANCER
    race("Decision tree, breast_cancer", tree, CANCER, "forward", 10, 1.5)
    ours = SequentialSelector(tree, n_features_to_select=10, n_jobs=1)
    subsets, folds = ours.fit(X, y).candidates_["features"], list(StratifiedKFold().split(X, y))

    def bare_loop():
        for subset in subsets:
            part = X[:, subset]
            for train, test in folds:
                model = DecisionTreeClassifier(random_state=0).fit(part[train], y[train])
                np.mean(model.predict(part[test]) == y[test])

    times = (best_time(call, budget=6) for call in (lambda: ours.fit(X, y), bare_loop))
    show("The same on one core, beside a bare fit-and-predict loop", *times, 0.91)


def alone(case, selector, X, y):
    """Wall time, processor time and the rise in peak memory, with any helper processes."""
    SequentialSelector(n_features_to_select=29, direction="backward").fit(*CANCER)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, perf_counter()
    busy = process_time()
    selector.fit(X, y)
    seconds, busy = perf_counter() - start, process_time() - busy
    count = sum(len(batch) for batch in selector.candidate_batches())
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    size = grown * (1 if sys.platform == "darwin" else 1024)
    for helper in psutil.Process().children():
        size, busy = size + helper.memory_info().rss, busy + sum(helper.cpu_times()[:2])
    row(case, f"{count:,}", f"{seconds:.0f} s", f"{busy:.0f} s", f"{size / 1e6:.0f} MB")
    print("Selected:", selector.get_support(indices=True).tolist(), "scoring", selector.score_)


def tall():
    data = datasets.make_classification(50_000, 50, n_informative=10, random_state=0)
    alone("50,000 x 50, forward to 10", SequentialSelector(n_features_to_select=10), *data)


def madelon():
    data = loadmat(PUBLIC_DATA / "wide" / "madelon.mat")
    X, y = standardised(data["X"].astype(float), data["Y"].ravel())
    alone("madelon, 2,600 x 500, backward to 1", SequentialSelector(direction="backward"), X, y)


def million():
    data = datasets.make_classification(200, 20, n_informative=6, random_state=0)
    alone("200 x 20, exhaustive", ExhaustiveSelector(), *data)


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (models, ties, general, metrics, tall, madelon, million)
    }
    for name in sys.argv[1:] or ["models", "ties", "general"]:
        parts[name]()
